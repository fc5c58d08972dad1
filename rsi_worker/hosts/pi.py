"""pi as a host."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rsi_hosts.pi.layout import LAYOUT
from rsi_worker.hosts import agent_folder, pi_folder
from rsi_worker.hosts.pi_account import NO_EXTENSIONS, NO_TEXTS, PiAccount
from rsi_worker.hosts.protocol import Door, Invocation, Model
from rsi_worker.process.processes import Program
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

_OWN_CONTEXT = Path(__file__).with_name("own_context.js")


class Pi:
    def __init__(self, job: Job) -> None:
        self._account = PiAccount(job)

    def version(self) -> str:
        return self._account.version()

    def model(self, wanted: str | None) -> Model:
        return self._account.connect(wanted).model

    def program(self, invocation: Invocation, box: Box, door: Door | None) -> Program:
        connection, thinking = self._account.for_agent(invocation.model)
        env = pi_folder.furnish(box, self._account, connection, door)
        return self._start(invocation, connection.model, thinking, box, env, online=door is None)

    def rehearsal(self, box: Box, door: Door, model: Model, *, extensions: bool) -> Program:
        settings = {"retry": {"enabled": False}, "cacheWarming": "off"}
        agent_folder.write(
            box, {"models.json": agent_folder.stand_in(door, model), "settings.json": settings}
        )
        env = {"no_proxy": self._account.no_proxy}
        flags = agent_folder.rehearsal_flags(extensions)
        return self._start(agent_folder.REHEARSAL, model, "off", box, env, online=False, flags=flags)

    def _start(
        self,
        invocation: Invocation,
        model: Model,
        thinking: str,
        box: Box,
        env: dict[str, str],
        *,
        online: bool,
        flags: Sequence[str] = (),
    ) -> Program:
        account, folder = self._account, agent_folder.of(box)
        env["PI_CODING_AGENT_DIR"] = box.inside(folder)
        # Only a sandbox can keep one agent from writing what the next one runs.
        if box.sandboxed:
            env["NODE_COMPILE_CACHE"] = box.inside(account.compile_cache)
        argv = [account.binary, "--mode", "json", "--offline", "--no-mcp", "--no-session", *flags]
        argv += ["--provider", model.provider, "--model", model.id, "--thinking", thinking]
        argv += ["--tools", ",".join(invocation.tools)] if invocation.tools else ["--no-tools"]
        if invocation.system_prompt:
            argv += ["--no-approve", *NO_EXTENSIONS, *NO_TEXTS, "--system-prompt", invocation.system_prompt]
            argv += ["--extension", str(agent_folder.OWN_FOLDER)]
        else:
            # Without --approve, pi passes over the project's skills in silence.
            argv.append("--approve")
            above = () if box.sandboxed else box.work.parents
            if any(os.path.exists(parent / name) for parent in above for name in LAYOUT.rules_names):
                argv += ["--extension", str(_OWN_CONTEXT)]
                env["RSI_WORKSPACE"] = str(box.work)
        program = box.program(
            argv,
            env,
            stdin=invocation.prompt.encode(),
            online=online,
            writes=[folder],
            reads=[account.compile_cache, *agent_folder.EXTENSIONS, *agent_folder.named_files(env)],
        )
        return replace(program, spool="pi-bash-*")
