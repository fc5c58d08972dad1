"""pi as a host."""

import os
from dataclasses import replace
from pathlib import Path

from rsi_core.layout import PI
from rsi_worker.box import Box
from rsi_worker.hosts import pi_folder
from rsi_worker.hosts.pi_account import BINARY_VARIABLE, NO_HARNESS, Account
from rsi_worker.hosts.protocol import Door, Invocation, Model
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
        return self._account.connect(wanted).model

    def program(self, invocation: Invocation, box: Box, door: Door | None) -> Program:
        account = self._account
        connection = account.connect(invocation.model)
        # Outside the home, where `setup` could have left a link for the worker to write through.
        folder = box.root / "agent"
        env = pi_folder.furnish(folder, account, connection, door)
        env["PI_CODING_AGENT_DIR"] = box.inside(folder)
        # Only a sandbox can keep one agent from writing what the next one runs.
        if box.sandboxed:
            env["NODE_COMPILE_CACHE"] = box.inside(account.compile_cache)
        argv = [account.binary, "--mode", "json", "--offline", "--no-mcp", "--no-session"]
        argv += ["--provider", connection.model.provider, "--model", connection.model.id]
        argv += ["--thinking", self._job.settings.thinking or connection.thinking]
        argv += ["--tools", ",".join(invocation.tools)] if invocation.tools else ["--no-tools"]
        if invocation.system_prompt:
            argv += [*NO_HARNESS, "--system-prompt", invocation.system_prompt]
        else:
            # Without --approve, pi passes over the project's skills in silence.
            argv.append("--approve")
            above = () if box.sandboxed else box.work.parents
            if any(os.path.exists(parent / name) for parent in above for name in PI.rules_names):
                argv += ["--extension", str(_OWN_CONTEXT)]
                env["RSI_WORKSPACE"] = str(box.work)
        program = box.program(
            argv,
            env,
            stdin=invocation.prompt.encode(),
            online=door is None,
            writes=[folder],
            reads=[account.compile_cache, *(Path(value) for value in env.values() if _is_own_file(value))],
        )
        return replace(program, spool="pi-bash-*")


def _is_own_file(value: str) -> bool:
    """Some providers' variables name a file of credentials."""
    return os.path.isabs(value) and os.path.isfile(value)
