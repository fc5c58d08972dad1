"""A user who starts no host and no cluster, and for whom hosts only count as installed."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import preloaded
from tests.support.recording import Written

BEGUN = "2026-01-01T00:00:00.000Z"


def path_with(folder, *hosts):
    """A PATH with empty programs under these names, and otherwise only git, so the machine's own hosts do not count."""
    programs = Path(tempfile.mkdtemp(dir=folder))
    (programs / "git").symlink_to(shutil.which("git"))
    for name in hosts:
        (programs / name).touch(0o755)
    return os.fspath(programs)


@dataclass
class Laptop:
    """A home folder with one project, on a machine that has no cluster."""

    home: Path
    env: dict = field(default_factory=dict)

    def __post_init__(self):
        self.cwd = self.home / "shop"
        subprocess.run(["git", "init", "--quiet", self.cwd], check=True)
        self.env = {"HOME": str(self.home), "LANG": "C.UTF-8"}

    def install(self, hosts):
        self.env["PATH"] = path_with(self.home, *hosts.split())

    def write(self, path, content=""):
        (file := self.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content) + "\n")

    def record(self, name, folder="."):
        cwd = os.path.normpath(self.cwd / folder)
        if name == "claude":
            line = {"type": "user", "sessionId": "a", "cwd": cwd, "timestamp": BEGUN, "uuid": "u"}
            line |= {"version": "2.1.358", "message": {"role": "user", "content": "Hello."}}
            self.write("../.claude/projects/a/a.jsonl", line)
        elif name == "codex":
            payload = {"id": "a", "cwd": cwd, "timestamp": BEGUN, "cli_version": "0.177.3", "source": "cli"}
            line = {"type": "session_meta", "timestamp": BEGUN, "payload": payload}
            self.write("../.codex/sessions/2026/01/01/rollout-a.jsonl", line)
        else:
            Written(self.home / f".{name}/agent", cwd, name).user("Hello.").save()

    def run(self, *words):
        return preloaded.run(words, self.env, self.cwd)
