"""pi as a host."""

import os
from pathlib import Path

from rsi_core.layout import PI
from rsi_worker.box import Box
from rsi_worker.hosts.pi_account import BINARY_VARIABLE, NO_HARNESS, Account
from rsi_worker.hosts.protocol import Invocation, Model
from rsi_worker.job import Job
from rsi_worker.processes import Program

__all__ = ["BINARY_VARIABLE", "Pi"]
_OWN_CONTEXT = Path(__file__).with_name("own_context.js")


class Pi:
    def __init__(self, job: Job) -> None:
        self._job, self._account = job, Account(job)

    def version(self) -> str:
        return f"pi {self._account.version()} at {self._account.binary}"

    def model(self, wanted: str | None) -> Model:
        connection = self._account.connect(wanted)
        return Model(connection.name, connection.priced)

    def program(self, invocation: Invocation, box: Box) -> Program:
        connection = self._account.connect(invocation.model)
        folder = box.home / ".pi/agent"
        env = self._account.furnish(folder, connection)
        env |= {"PI_CODING_AGENT_DIR": str(folder), "RSI_WORKSPACE": str(box.work)}
        argv = [self._account.binary, "--mode", "json", "--offline", "--no-mcp", "--no-session"]
        argv += ["--provider", connection.provider, "--model", connection.definition["id"]]
        argv += ["--thinking", self._job.settings.thinking or connection.thinking]
        argv += ["--tools", ",".join(invocation.tools)] if invocation.tools else ["--no-tools"]
        if invocation.system_prompt:
            argv += [*NO_HARNESS, "--system-prompt", invocation.system_prompt]
        else:
            # Without --approve, pi passes over the project's skills in silence.
            argv.append("--approve")
            if any(os.path.exists(above / name) for above in box.work.parents for name in PI.rules_names):
                argv += ["--extension", str(_OWN_CONTEXT)]
        return box.program(argv, env, stdin=invocation.prompt.encode())
