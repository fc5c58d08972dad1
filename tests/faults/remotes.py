"""A git host on loopback, where one token may fetch and another may also push."""

import base64
import secrets
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.users import GIT_IDENTITY


class Remotes:
    def __init__(self, folder, path):
        self.folder, self.read_token, self.push_token = folder, secrets.token_hex(16), secrets.token_hex(16)
        self.env = {"PATH": path, "GIT_CONFIG_NOSYSTEM": "1", **GIT_IDENTITY}
        folder.mkdir()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.remotes, self.host = self, f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_error):
        self._server.shutdown()
        self._server.server_close()

    def git(self, name, *args):
        return subprocess.check_output(["git", "-C", self.folder / name, *args], env=self.env, text=True)

    def create(self, name):
        """A new repository, as the source of a submission."""
        (self.folder / name).mkdir()
        (self.folder / name / "AGENTS.md").write_text("# Rules\n")
        for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Begin"]):
            self.git(name, *command)
        return {"type": "remote", "url": f"{self.url}/{name}", "ref": None}

    def pushed(self, name):
        """Each branch but main, with the number of commits that it adds."""
        branches = set(self.git(name, "branch", "--format=%(refname:short)").split()) - {"main"}
        return {branch: int(self.git(name, "rev-list", "--count", f"main..{branch}")) for branch in branches}

    def grant(self, secrets_dir, team, token):
        (secrets_dir / team / "git").mkdir(parents=True)
        (secrets_dir / team / "git" / self.host).write_text(token)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_args):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        remotes, (path, _, query) = self.server.remotes, self.path.partition("?")
        token = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")[2]
        allowed = [remotes.push_token, *([] if "receive-pack" in self.path else [remotes.read_token])]
        if token not in allowed:
            return self.send_error(403)
        request = {
            "GIT_PROJECT_ROOT": str(remotes.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "rsi",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(
            ["git", "http-backend"], input=body, env=remotes.env | request, capture_output=True, check=False
        )
        return self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    def do_POST(self):
        self.do_GET()
