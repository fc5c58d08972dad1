"""Git hosts on loopback, which demand a credential."""

import base64
import gzip
import os
import shlex
import socket
import subprocess
from contextlib import contextmanager, suppress

from rsi_cli import tools
from rsi_cli.tools import cache
from tests.support.shared import Service, free_port
from tests.teams.listeners import Handler, Listener

READ, PUSH = "token-that-only-reads", "token-that-pushes-too"


class HttpHost(Listener):
    """Serves the bare repositories in `folder`, or redirects to the host `moved_to`."""

    def __init__(self, folder, moved_to=None):
        super().__init__(GitHandler)
        self.folder, self.moved_to = folder, moved_to
        # The token of each request, and whether it was part of a push.
        self.requests = []
        # The repositories that anyone may read, such as `shop.git`.
        self.public = set()

    def admits(self, token, path):
        if "git-receive-pack" in path:
            return token == PUSH
        return token in (READ, PUSH) or path.split("/")[1] in self.public


class GitHandler(Handler):
    def do_GET(self):  # noqa: N802
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        token = login.partition(":")[2]
        self.server.requests.append((token, "git-receive-pack" in self.path))
        if self.server.moved_to:
            return self.answer(302, headers=[("Location", self.server.moved_to.url + self.path)])
        if not self.server.admits(token, self.path):
            return self.answer(401, headers=[("WWW-Authenticate", 'Basic realm="git"')])
        return self.serve(token)

    def serve(self, _token):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = gzip.decompress(self.body()) if self.headers["Content-Encoding"] else self.body()
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=False)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self.answer(int(headers.pop("Status", "200").split()[0]), content, headers.items())

    do_POST = do_GET  # noqa: N815


@contextmanager
def ssh_host(folder):
    """Yields its address, its line for `known_hosts`, and the one private key that it admits."""
    binaries, port = cache.from_conda("openssh", "OpenSSH", ["openssh"]), free_port()
    for name in ("host", "team"):
        subprocess.run(
            [binaries / "ssh-keygen", "-qted25519", "-N", "", "-f", folder / name], check=True, env={}
        )
    # sshd as root wants an account and a folder of the system's, so it runs as a user that only it sees.
    (folder / "passwd").write_text(f"git:x:1000:1000::{folder}:/bin/sh\n")
    alone = [tools.bubblewrap(), "--unshare-user", "--uid", "1000", "--gid", "1000", "--die-with-parent"]
    alone += ["--dev-bind", "/", "/", "--ro-bind", folder / "passwd", "/etc/passwd"]
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "team.pub",
        "AuthenticationMethods": "publickey",
        "SetEnv": shlex.quote(f"PATH={os.environ['PATH']}"),
        "StrictModes": "no",
        "PidFile": "none",
    }
    (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in options.items()))

    def listens(_service):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    argv = [*alone, binaries / "sshd", "-De", "-f", folder / "sshd_config"]
    sshd = Service(argv, {}, folder / "sshd.log", listens).start()
    try:
        sshd.ready()
        known = f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}"
        yield f"127.0.0.1:{port}", known, (folder / "team").read_text()
    finally:
        sshd.kill(whole=True)
