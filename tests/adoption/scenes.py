"""What the adoption tests have their users do."""

import os
import pty
import signal
from pathlib import Path

from rsi_cli.demo.script import respond
from rsi_cli.demo.server import Reply
from tests.support import preloaded

TASK = "tidy the price list"
FAKE_RULE = "Fake rule 1: follow the fake-checklist."
FAKE_SKILL = ".pi/skills/fake-checklist/SKILL.md"
KILLED = str(Path(__file__).with_name("killed.py"))


def fake_run(user, *options, task=TASK):
    return user.json("start", "--fake", *options, task)


def adopt_edits(user, edits):
    """Adopts edits that the user wrote, which is far quicker than a loop that proposes them. Returns the adoptions."""
    user.json("reflect", "--edits", user.write("../edits.xml", f"<edits>{edits}</edits>"))
    done = user.json("adopt", "all", "--yes")
    assert done["rejected"] == []
    return done["adoptions"]


def adopt_anyway(user):
    """Adopts the latest run's candidate as a program does when it is held: by the digest of its review."""
    return user.json("adopt", "--yes", "--expect", user.json("adopt")["review"]["digest"])


def is_killed(user, changes, *args):
    """Runs `killed.py`. False if it ended well before the project had changed so many times."""
    done = preloaded.run(args, user.env | {"KILL_AT": str(changes)}, user.cwd, KILLED)
    assert done.returncode in (0, -signal.SIGKILL), done
    assert "Traceback" not in done.stderr
    return done.returncode != 0


def read(user, path="AGENTS.md"):
    return (user.cwd / path).read_bytes().decode()


def composing(edits, reflection=None):
    """A script for the model: its composer answers with `edits`, and its solver does nothing."""

    def script(request):
        if request.prompt.startswith("rsi mission: reflect"):
            return reflection or respond(request)
        chosen = edits if request.prompt.startswith("rsi mission: compose") else ""
        return Reply(f"<edits>{chosen}</edits><notes>Seen in ref0.</notes>")

    return script


def at_terminal(user, *args, answer, meanwhile=lambda: None):
    """Run a command that asks on a terminal, with its stdout in a pipe. Returns how it ended, and the screen."""
    master, slave = pty.openpty()
    with open(master, "r+b", buffering=0) as terminal:
        child = user.spawn(*args, stdin=slave, stderr=slave)
        os.close(slave)
        screen = b""
        while b"[y/N]" not in screen:
            screen += (piece := terminal.read(4096))
            assert piece, screen
        meanwhile()
        terminal.write(answer.encode())
        return user.finish(child), screen.decode()


class Remote:
    """A bare copy of the user's project. The user's checkout stands for that of whoever merges."""

    def __init__(self, user):
        self.user, self.path = user, user.folder / "parcels.git"
        user.git("clone", "--bare", user.project, self.path)

    def git(self, *args):
        return self.user.git(*args, cwd=self.path)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def hook(self, name, script):
        path = self.path / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def merge(self, branch, *options):
        self.user.git("fetch", self.path, branch)
        self.user.git("merge", "--no-commit", *options, "FETCH_HEAD")
        self.publish()

    def publish(self):
        self.user.commit()
        self.user.git("push", self.path, "main")


def states(user):
    """The project's ledger, oldest first."""
    return [adoption["state"] for adoption in reversed(user.json("ledger")["adoptions"])]
