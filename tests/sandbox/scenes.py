"""What the tests of the sandbox share."""

import threading
import zlib
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil

from rsi_cli.demo.messages import Call, Reply
from tests.support.scripts import requests
from tests.support.users import alive


def solving(model, **commands):
    """Script a solver that runs all these commands in one turn. Returns what gives their output by name."""
    calls = [Call("bash", {"command": command}) for command in commands.values()]
    model.script = lambda request: Reply("Done.") if request.turns else Reply(calls=calls)

    def outputs():
        said = {turn.args["command"]: turn.result for turn in requests(model)[-1].turns}
        return {name: said[command].replace("(no output)", "").strip() for name, command in commands.items()}

    return outputs


def script(path, text):
    put(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@contextmanager
def serving(folder):
    """The address of a web server on the machine's loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def fetch(url):
    """A command that prints a page, or `unreachable`."""
    return f"""node -e 'fetch("{url}").then(r => r.text()).catch(() => "unreachable").then(console.log)'"""


def leaving_children(mark):
    """A command that leaves three sleepers, none of which a kill of its process group would reach."""
    ways = ("nohup", "setsid", "setsid env -i")
    return " ".join(f"({way} sleep {mark} >/dev/null 2>&1 &);" for way in ways)


def worker_above(process):
    return next(parent for parent in process.parents() if "rsi_worker" in parent.cmdline())


def artifact(user, name):
    """What the user's only run has stored under this name. Quicker than `rsi show`."""
    query = (
        "SELECT data FROM chunks JOIN artifacts USING (team_id, sha) JOIN runs ON runs.id = run_id "
        "WHERE strpos(origin, %s) > 0 AND name = %s"
    )
    [(data,)] = user.cluster.sql(query, str(user.folder), name)
    return zlib.decompress(data).decode()


def sleepers(mark):
    found = []
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == "sleep" and process.cmdline()[1:] == [str(mark)] and alive(process):
                found.append(process)
    return found


@contextmanager
def listening(host="127.0.0.1"):
    """A web server that keeps each request in `seen`. As a proxy it connects nowhere, and refuses numeric hosts."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            seen.append(SimpleNamespace(line=f"{self.command} {self.path}", headers=self.headers, body=body))
            self.send_response(403 if self.path[0].isdigit() else 200)
            self.end_headers()
            if self.command == "CONNECT":
                self.close_connection = False
            else:
                self.wfile.write(b"a-package")

        do_GET = do_POST = do_CONNECT = answer  # noqa: N815

        def log_message(self, *_args):
            """The test's output is no place for these."""

    with ThreadingHTTPServer((host, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        port = server.server_address[1]
        try:
            yield SimpleNamespace(seen=seen, port=port, host=f"{host}:{port}", url=f"http://{host}:{port}")
        finally:
            server.shutdown()
