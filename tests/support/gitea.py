"""A real Gitea on loopback, in offline mode, with its data and its home in a scratch folder."""

import base64
import json
import os
import pwd
import secrets
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from rsi_cli.cluster import unprivileged
from rsi_cli.tools import cache
from tests.support.shared import Service, free_port, listens
from tests.support.users import eventually

OWNER = "platform"
_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
DISABLE_WEBHOOKS = true
[service]
DISABLE_REGISTRATION = true
[repository]
DEFAULT_BRANCH = main
[oauth2]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[packages]
ENABLED = false
[mirror]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class Gitea:
    """`token` belongs to the admin `OWNER`, who owns the repositories. `api` calls `/api/v1` with it."""

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self._address = ("127.0.0.1", port)
        self.host, self.url = f"127.0.0.1:{port}", f"http://127.0.0.1:{port}"
        binaries = cache.from_conda("gitea", "Gitea", ["gitea 1.25.*"])
        # Gitea refuses root, as Postgres does.
        prefix = unprivileged.choose(binaries / "gitea", folder).prefix
        self._program = [*prefix, binaries / "gitea", "--config", folder / "app.ini"]
        self._env = {"PATH": f"{binaries}:/usr/bin:/bin", "HOME": str(folder)}
        user = "nobody" if prefix else pwd.getpwuid(os.geteuid()).pw_name
        (folder / "app.ini").write_text(_SETTINGS.format(user=user, folder=folder, port=port, url=self.url))

    def __enter__(self):
        self._run("migrate")
        self.token = self.add_user(OWNER, "--admin")
        self.service = Service([*self._program, "web"], self._env, self.folder / "gitea.log", self._answers)
        try:
            self.service.start().ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        self.service.kill(whole=True)

    def _answers(self, _service):
        return listens(self._address) and self.call("GET", "/version")[0] == 200

    def _run(self, *args):
        done = subprocess.run(
            [*self._program, *args],
            env=self._env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_user(self, name, *options):
        """Returns a token of theirs."""
        account = ["--username", name, "--email", f"{name}@example.com", "--password", secrets.token_hex(12)]
        made = self._run(
            "admin", "user", "create", *account, "--must-change-password=false", "--access-token", *options
        )
        return made.partition("Access token was successfully created... ")[2].split()[0]

    def call(self, method, path, body=None):
        """The status and the text of the answer."""
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        with closing(HTTPConnection(*self._address, timeout=120)) as connection:
            connection.request(
                method, f"/api/v1{path}", json.dumps(body) if isinstance(body, dict) else body, headers
            )
            response = connection.getresponse()
            return response.status, response.read().decode()

    def api(self, method, path, body=None, **query):
        status, text = self.call(method, f"{path}?{urlencode(query)}", body)
        assert status < 300, f"{method} {path}: {status} {text}"
        return json.loads(text) if text else None

    def admit(self, team, url=None):
        """Give a team's workers the token, for git and for the forge's API at `url`."""
        team.set(git_hosts=[self.url])
        team.keep_secret(f"git/{self.host}", self.token)
        team.keep_secret(
            f"forge/{self.host}", f'kind = "gitea"\nurl = "{url or self.url}"\ntoken = "{self.token}"\n'
        )

    def repository(self, files, name=None):
        """A new private repository whose branch `main` holds `files`, a text for each path."""
        name = name or f"shop-{secrets.token_hex(3)}"
        self.api("POST", "/user/repos", {"name": name, "private": True})
        made = Repository(self, name)
        made.commit(files)
        return made


class Repository:
    """What a person does in Gitea's pages."""

    def __init__(self, gitea, name):
        self._gitea, self.name = gitea, name
        self.path, self.url = f"/repos/{OWNER}/{name}", f"{gitea.url}/{OWNER}/{name}.git"

    def api(self, method, path, body=None, **query):
        return self._gitea.api(method, self.path + path, body, **query)

    def commit(self, files, **branches):
        """Adds or replaces files, on `main` unless there is a `branch` or a `new_branch`."""
        uploads = [
            {"operation": "upload", "path": path, "content": base64.b64encode(text.encode()).decode()}
            for path, text in files.items()
        ]
        self.api("POST", "/contents", {"files": uploads, "message": "Write some files", **branches})

    def read(self, path, branch="main"):
        return base64.b64decode(self.api("GET", f"/contents/{path}", ref=branch)["content"]).decode()

    def pulls(self):
        """Oldest first, in any state."""
        return sorted(self.api("GET", "/pulls", state="all", limit=50), key=lambda pull: pull["number"])

    def merge(self, number, how="merge", *, delete_branch=False):
        """`how` is `merge`, `squash` or `rebase`. Gitea refuses until it has checked for conflicts."""
        body = {"Do": how, "delete_branch_after_merge": delete_branch}
        eventually(lambda: self._gitea.call("POST", f"{self.path}/pulls/{number}/merge", body)[0] == 200)

    def set_state(self, number, state):
        """`closed` or `open`."""
        self.api("PATCH", f"/pulls/{number}", {"state": state})
