"""A real host that its own `Launcher` starts, with no cluster, sandbox or gateway."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import rsi_hosts
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import TOOLS
from rsi_core.trajectory import Trajectory
from rsi_hosts.protocol import Endpoint, Invocation, Output
from rsi_worker.process.environment import Shell


class Bench:
    """What a host may use of a worker and of a box. The user's project is the workspace."""

    sandboxed, is_local, shell_id, timeout, fake_scenario = False, True, None, 120, None
    python = (sys.executable, "-I", "-S")

    def __init__(self, user):
        self.shell, self.work, self.masked = Shell(user.env | {"PWD": str(user.cwd)}), user.project, []
        self.root = Path(tempfile.mkdtemp(dir=user.folder))
        self.scratch, self.cache, self.home = (self.root / name for name in ("scratch", "cache", "home"))
        for folder in (self.scratch, self.cache, self.home):
            folder.mkdir()

    def inside(self, path):
        return str(path)

    def choice(self):
        return ModelChoice()

    def thinking(self, model):
        return None

    def check_lease(self):
        pass

    def mask(self, *secrets, headers=None):
        self.masked += filter(None, secrets)

    def run(self, argv, env, cwd, stdin=b""):
        done = subprocess.run(
            argv, input=stdin, env=env, cwd=cwd, capture_output=True, check=False, timeout=300
        )
        return Output(done.returncode, done.stdout.decode(), done.stderr.decode())

    def launch(self, launch, cwd=None):
        env = {**self.shell.toolchain, **self.shell.preferences, "HOME": str(self.home)}
        env |= {"TMPDIR": str(self.scratch), **launch.env}
        return self.run(launch.argv, env, cwd or self.work, launch.stdin)


@dataclass
class Started:
    output: Output
    trajectory: Trajectory


def login(user):
    return rsi_hosts.get(user.host).login(Bench(user))


def start(user, prompt="Task:\nWork.", tools=TOOLS, system_prompt=None):
    """Runs the user's host to its end in `user.cwd`: as a probe, or with a `system_prompt` as an editor."""
    host, bench = rsi_hosts.get(user.host), Bench(user)
    model = host.login(bench).model(None)
    invocation = Invocation(model.name, prompt, tools, system_prompt)
    launch = host.launcher(bench).agent(invocation, bench, Endpoint(model.route.base_url, user.model.key))
    output = bench.launch(launch, user.cwd)
    return Started(output, host.events.parse(output.text.encode()))
