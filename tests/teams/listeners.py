"""Servers on loopback that stand for the world around a cluster."""

import json
import select
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler

from tests.support.users import eventually


class Listener(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_args):
        pass

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))


class Webhook(Listener):
    """While `moved`, it answers with a redirect to a page that takes no warning."""

    def __init__(self):
        super().__init__(_Warning)
        self.url = f"http://rsi:s%40fe@{self.host}/hook"
        self.taken, self.turned_away, self.moved = [], [], False


class _Warning(Handler):
    def do_GET(self):
        self.answer(200)

    def do_POST(self):
        body, moved = json.loads(self.body()), self.server.moved
        if self.headers["Authorization"] != "Basic cnNpOnNAZmU=":
            return self.answer(401)
        (self.server.turned_away if moved else self.server.taken).append(body)
        return self.answer(302, headers=[("Location", "/elsewhere")]) if moved else self.answer(200)


class Turnstile(Listener):
    """Holds steps in their verifier until a test opens it. A probe run passes it twice."""

    def __init__(self):
        super().__init__(_Arrival)
        self._waiting, self._open = [], False

    def __exit__(self, *error):
        self.open()
        super().__exit__(*error)

    def settings(self, name):
        wait = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{self.server_port}; echo {name} >&3; read -u 3'"
        return {"verifier": wait, "network": True}

    def holding(self):
        """The names of those that wait and are alive."""
        return list(self._waiting)

    def await_holding(self, *names):
        eventually(lambda: sorted(self.holding()) == sorted(names))

    def open(self):
        self._open = True

    def hold(self, name, connection):
        self._waiting.append(name)
        # The step sends nothing more, so a readable socket means that it has died.
        while not (self._open or select.select([connection], [], [], 0.05)[0]):
            pass
        self._waiting.remove(name)


class _Arrival(StreamRequestHandler):
    def handle(self):
        self.server.hold(self.rfile.readline().decode().strip(), self.connection)
        with suppress(OSError):
            self.wfile.write(b"\n")
