"""Starting pi as an agent."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rsi_hosts import protocol
from rsi_hosts.pi import agent_files
from rsi_hosts.pi.layout import LAYOUT
from rsi_hosts.pi.login import NO_EXTENSIONS, NO_TEXTS, Login
from rsi_hosts.pi_family import agent_folder
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Box, Endpoint, Invocation, Launch, Model, Worker, agent_folder_in

_OWN_CONTEXT = Path(__file__).with_name("own_context.mjs")


class Launcher(protocol.Launcher):
    def __init__(self, worker: Worker) -> None:
        self._login = Login(worker)

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        connection = self._login.for_agent(invocation.model)
        env = agent_files.write(box, self._login, connection, endpoint)
        return replace(self._start(invocation, connection.model, box, env), online=endpoint is None)

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        if box.sandboxed:
            self._login.fill_compile_cache()
        models, settings = agent_folder.one_model(model, endpoint), {"retry": {"enabled": False}}
        agent_folder.write(box, {"models.json": models, "settings.json": settings | {"cacheWarming": "off"}})
        env, flags = {"no_proxy": self._login.no_proxy}, agent_folder.listing_flags(extensions)
        return self._start(agent_folder.trivial_task(model), model, box, env, flags)

    def _start(
        self, invocation: Invocation, model: Model, box: Box, env: dict[str, str], flags: Sequence[str] = ()
    ) -> Launch:
        login, folder = self._login, agent_folder_in(box)
        env[AGENT_FOLDER_VARIABLE] = box.inside(folder)
        # Only a sandbox can keep one agent from writing what the next one runs.
        if box.sandboxed:
            env["NODE_COMPILE_CACHE"] = box.inside(login.compile_cache)
        argv = [login.binary, "--mode", "json", "--offline", "--no-mcp", "--no-session", *flags]
        argv += ["--provider", model.provider, "--model", model.id, "--thinking", model.thinking]
        argv += ["--tools", ",".join(invocation.tools)] if invocation.tools else ["--no-tools"]
        if invocation.system_prompt:
            argv += ["--no-approve", *NO_EXTENSIONS, *NO_TEXTS, "--system-prompt", invocation.system_prompt]
            argv += ["--extension", str(agent_folder.OWN_FOLDER)]
        else:
            # Without --approve, pi ignores the project's skills without a warning.
            argv.append("--approve")
            above = () if box.sandboxed else box.work.parents
            if any(os.path.exists(parent / name) for parent in above for name in LAYOUT.rules_names):
                argv += ["--extension", str(_OWN_CONTEXT)]
                env["RSI_WORKSPACE"] = str(box.work)
        return Launch(
            argv,
            env,
            stdin=invocation.prompt.encode(),
            writes=[folder],
            reads=[login.compile_cache, *agent_folder.EXTENSIONS, *agent_folder.named_files(env)],
            spool="pi-bash-*",
        )
