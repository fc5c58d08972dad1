"""Starting Codex as an agent."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.settings.schema import TOOLS
from rsi_hosts import protocol
from rsi_hosts.codex import agent_folder, config, start
from rsi_hosts.codex.events import following
from rsi_hosts.codex.install import INSTALL
from rsi_hosts.codex.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.codex.loading import LISTED
from rsi_hosts.codex.login import Login
from rsi_hosts.protocol import Box, Endpoint, Invocation, Launch, Model, Worker

_START = Path(start.__file__)
_UNCONFINED = "--dangerously-bypass-approvals-and-sandbox"
_WITH_HOOKS = "--dangerously-bypass-hook-trust"
_NO_SUBAGENTS = start.override({"agents.enabled": False, "features.multi_agent_v2.enabled": False})
# An editor's folder is no repository, so Codex would look for one in the folders above.
_NO_PARENTS = start.override({"project_root_markers": []})
_NO_HARNESS = {
    "project_doc_max_bytes": 0,
    "include_permissions_instructions": False,
    "skills": {"include_instructions": False},
    "tools": {"experimental_request_user_input": {"enabled": False}, "update_plan": {"enabled": False}},
}
_NOT_FOR_EDITORS = ("hooks", "goals", "sleep_tool", "view_image")


class Launcher(protocol.Launcher):
    def __init__(self, worker: Worker) -> None:
        self._worker, self._login = worker, Login(worker)

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        assert endpoint, "every model of Codex's has a route"
        connection, folder = self._login.connect(invocation.model), protocol.agent_folder_in(box)
        settings = connection.settings
        if connection.catalogue_file:
            copy = shutil.copyfile(connection.catalogue_file, folder / "models.json")
            settings = settings | {"model_catalog_json": box.inside(copy)}
        if invocation.system_prompt:
            (instructions := folder / "instructions.md").write_text(invocation.system_prompt, "utf-8")
            role = {
                **_NO_HARNESS,
                "model_instructions_file": box.inside(instructions),
                **self._read_only(box),
            }
            flags = agent_folder.without([*_NOT_FOR_EDITORS, *([] if invocation.tools else ["shell_tool"])])
            flags += [*_NO_SUBAGENTS, *_NO_PARENTS, *([_UNCONFINED] if box.sandboxed else [])]
        else:
            role, flags = agent_folder.trusting(box.inside(box.work)), _probe_flags(invocation.tools)
        # Of two arguments for one setting, the later wins.
        flags = [*agent_folder.write(folder, endpoint, settings, role), *flags]
        if effort := connection.effort(self._worker.thinking(invocation.model)):
            flags += start.override({"model_reasoning_effort": effort})
        launch = self._start(box, connection.model, flags, invocation.prompt)
        return replace(launch, reads=[*launch.reads, box.work]) if invocation.system_prompt else launch

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        folder, trust = protocol.agent_folder_in(box), agent_folder.trusting(box.inside(box.work))
        flags = agent_folder.write(folder, endpoint, self.loading_settings(), trust)
        flags += [_UNCONFINED, *LISTED, *([_WITH_HOOKS] if extensions else agent_folder.without(["hooks"]))]
        return self._start(box, model, flags, "Task:\nReply with the word OK.")

    def loading_settings(self) -> config.Values:
        return config.picked(config.of_user(self._login.folder), config.LOADING_KEYS)

    def _start(self, box: Box, model: Model, flags: Sequence[str], prompt: str) -> Launch:
        worker, folder = self._worker, protocol.agent_folder_in(box)
        binary, installed = _installation(INSTALL.locate(worker.shell))
        argv = [*worker.python, str(_START), box.inside(box.work), model.id, binary, "exec", "--json"]
        argv += ["--skip-git-repo-check", f"--model={model.id}", *flags]
        env = {AGENT_FOLDER_VARIABLE: box.inside(folder)}
        env |= dict.fromkeys(("no_proxy", "NO_PROXY"), protocol.no_proxy(worker.shell))
        launch = Launch(argv, env, stdin=prompt.encode(), reads=[_START, *installed], writes=[folder])
        return following(launch, worker.python, box.inside(folder))

    def _read_only(self, box: Box) -> config.Values:
        """Codex reads only through its shell. Its own sandbox confines that where rsi has none.

        Inside rsi's sandbox, Codex's would fail every command of root's. There the workspace is mounted read-only.
        """
        if box.sandboxed:
            return {}
        readable = [":minimal", str(box.work), *map(str, self._programs())]
        profile = {"filesystem": dict.fromkeys(readable, "read")}
        return {"default_permissions": "editor", "permissions": {"editor": profile}}

    def _programs(self) -> Iterator[Path]:
        """Codex's sandbox starts Codex's own program again, which a version manager may keep."""
        shell = self._worker.shell
        yield from _installation(INSTALL.locate(shell))[1]
        for path in (Path(part) for value in shell.toolchain.values() for part in value.split(os.pathsep)):
            if path.is_absolute() and path.is_dir() and not shell.home.is_relative_to(path):
                yield path.resolve()


def _installation(found: str) -> tuple[str, list[Path]]:
    """The program to start, and the paths that hold it and its helpers."""
    real = Path(os.path.realpath(found))
    if "node_modules" in real.parts:
        return str(real), [Path(*real.parts[: real.parts.index("node_modules") + 1])]
    if top := next((top for top in real.parents[:2] if (top / "codex-package.json").is_file()), None):
        return str(real), [top]
    # A version manager's link has to be started under its own name.
    return found, [Path(found), real, *real.parent.glob("codex-code-mode-host")]


def _probe_flags(tools: Sequence[str]) -> list[str]:
    if "bash" not in tools:
        raise SettingsError(
            'Codex reads and searches only through its shell, so the setting "tools" must include bash. Add it, '
            "or choose another host."
        )
    return [_UNCONFINED, _WITH_HOOKS, *([] if list(tools) == TOOLS else _NO_SUBAGENTS)]
