"""People who use rsi: each has a cleared environment, a scratch home, a project and a scripted model."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import platformdirs
import psutil
import psycopg

from rsi_cli import tools
from rsi_cli.api.client import Client
from rsi_cli.demo import VERIFIER, create_example
from tests.support import preloaded
from tests.support.preloaded import RSI

GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
}
PI_SETTINGS = {".pi/settings.json": {"rsi": {"verifier": VERIFIER}}}


def eventually(condition, seconds=90, pause=0.2):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert asked < deadline, "the condition never held"
        # On a busy machine, asking takes the time that is being waited for.
        time.sleep(max(pause, min(12 * (time.monotonic() - asked), 1)))


def next_looks(cluster, when="now()"):
    """Move the cluster's next look at each pushed branch, in place of waiting for it."""
    free = "SELECT adoption_id FROM pushed_branches WHERE due_at IS NOT NULL FOR UPDATE SKIP LOCKED"
    cluster.sql(f"UPDATE pushed_branches SET due_at = {when}, looked_at = NULL WHERE adoption_id IN ({free})")


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def fetch_servers():
    tools.postgres_bin()
    tools.redis_server()
    if sys.platform == "linux":
        tools.bubblewrap()


@dataclass
class Done:
    code: int
    out: str
    err: str


class Cluster:
    def __init__(self, folder, path, **settings):
        fetch_servers()
        # Under a home with rules of its own, as on a laptop.
        self.folder, self.home = folder, folder / "state"
        (folder / "AGENTS.md").write_text("PARENT-FOLDER-RULE\n")
        self.env = {
            "PATH": path,
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "RSI_HOME": str(self.home),
            "RSI_SLOTS": "8",
            "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
            **settings,
        }

    def __enter__(self):
        self.command("up")
        return self

    def __exit__(self, *_error):
        self.command("down")

    def command(self, verb):
        done = preloaded.run(["cluster", verb, "--json"], self.env)
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    def process(self, name):
        def pid():
            return next(
                service["pid"] for service in self.command("status")["services"] if service["name"] == name
            )

        return psutil.Process(eventually(pid))

    def setting(self, name):
        """One of the variables that the API was started with."""
        return self.process("api").environ()[name]

    def client(self):
        return Client(self.command("status")["url"], self.setting("RSI_LOCAL_TOKEN"), local=False)

    def sql(self, statement, *values):
        sockets = os.readlink(self.home / "sockets")
        with psycopg.connect(host=sockets, user="rsi", dbname="postgres", autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None


class NoCluster:
    """Takes a cluster's place for a user who needs none."""

    def __init__(self, folder):
        self.env = {"PATH": os.defpath, "LANG": "C.UTF-8", "RSI_HOME": str(folder / "state")}

    def sql(self, *_query):
        return []


class User:
    host = "pi"

    def __init__(self, cluster, model, folder):
        self.cluster, self.model, self.folder = cluster, model, folder
        self.home, self.project = folder / "home", folder / "parcels"
        self.env = {**cluster.env, **GIT_IDENTITY, "HOME": str(self.home)}
        self.cwd = self.project
        self._children = []
        self._set_up()

    def _set_up(self):
        self.agent = self.home / ".pi/agent"
        self.agent.mkdir(parents=True)
        self.models(local=self.model.provider())
        (self.agent / "settings.json").write_text(json.dumps({"retry": {"enabled": False}}))
        create_example(self.project, PI_SETTINGS)

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        for child in self._children:
            child.kill()
            child.communicate()
        live = "SELECT number FROM runs WHERE state <> 'done' AND strpos(origin, %s) > 0 ORDER BY id DESC"
        for (number,) in self.cluster.sql(live, str(self.folder)):
            self.run("stop", number)
        # Or the cluster would look at this test's branches during later ones.
        next_looks(self.cluster, "NULL")

    def models(self, **providers):
        (self.agent / "models.json").write_text(json.dumps({"providers": providers}))

    def settings(self, **values):
        path = self.cwd / ".pi/settings.json"
        earlier = json.loads(path.read_text())["rsi"] if path.exists() else {}
        self.write(".pi/settings.json", json.dumps({"rsi": earlier | values}))

    def write(self, path, content):
        target = self.cwd / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def git(self, *args, cwd=None):
        done = subprocess.run(
            ["git", *map(str, args)], cwd=cwd or self.cwd, env=self.env, capture_output=True, check=False
        )
        assert done.returncode == 0, done
        return done.stdout.decode().strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change the project")

    def tree(self):
        """Every file, link and folder of the project, with its bytes and its mode."""

        def state(path):
            if path.is_symlink():
                return os.readlink(path)
            return (path.read_bytes(), path.stat().st_mode) if path.is_file() else None

        paths = (path for path in self.project.rglob("*") if ".git" not in path.parts)
        return {str(path.relative_to(self.project)): state(path) for path in paths}

    def spawn(self, *args, program=RSI, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **env):
        child = subprocess.Popen(
            [*program, *map(str, args)],
            cwd=self.cwd,
            env=self.env | env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
        self._children.append(child)
        return child

    def finish(self, child):
        out, err = child.communicate()
        self._children.remove(child)
        assert "Traceback" not in (err or "")
        return Done(child.returncode, out, err)

    def run(self, *args, **env):
        """Runs rsi with its imports done, unless `spawn`'s options are given. `program=RSI` starts it afresh."""
        if env.keys() & {"program", "stdin", "stderr"}:
            return self.finish(self.spawn(*args, **env))
        done = preloaded.run(args, self.env | env, self.cwd)
        assert "Traceback" not in done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def json(self, verb, *args, code=0, **env):
        done = self.run(verb, "--json", *args, **env)
        assert done.code == code, done
        return json.loads(done.out)

    def error(self, verb, *args, code, **env):
        return self.json(verb, *args, code=code, **env)["error"]["message"]

    def show(self, run, name):
        return self.json("show", run["run"], name)["text"]

    def until(self, run, condition):
        """The run's status, once `condition` holds for it."""
        client = self.cluster.client()
        return eventually(lambda: condition(status := client.get(f"/runs/{run['run']}")) and status, 200)

    def ended(self, run):
        return self.until(run, lambda status: status["state"] == "done")


def running(status):
    return [step["name"] for step in status["steps"] if step["state"] == "running"]


def statuses(run):
    return {probe["label"]: probe["status"] for probe in run["probes"]}
