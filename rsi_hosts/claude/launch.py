"""Starting Claude Code as an agent."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.settings.schema import TOOLS
from rsi_hosts import protocol
from rsi_hosts.claude import catalogue, control, credentials, settings
from rsi_hosts.claude.install import INSTALL
from rsi_hosts.claude.layout import AGENT_FOLDER_VARIABLE, LAYOUT
from rsi_hosts.claude.login import NO_EFFORT, Connection, Login
from rsi_hosts.protocol import Box, Endpoint, Invocation, Launch, Model, Worker

# By the names that the setting `tools` has for them.
_TOOLS = {
    "read": "Read",
    "bash": "Bash",
    "edit": "Edit",
    "write": "Write",
    "grep": "Grep",
    "find": "Glob",
    "ls": "Glob",
    "glob": "Glob",
    "task": "Agent",
}
# Without `local`, Claude Code skips CLAUDE.local.md, which hides AGENTS.md all the same.
PROJECT_ONLY = "--setting-sources=project,local"
_PINNED = {
    **control.QUIET,
    # No file of settings can then change the address, the key, the headers or the proxy.
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
    # The gateway repeats what has failed.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_RETRY_WATCHDOG": "0",
    "API_TIMEOUT_MS": str(protocol.NO_TIMEOUT_MS),
    "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": str(protocol.NO_TIMEOUT_MS),
    "API_FORCE_IDLE_TIMEOUT": "0",
    "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
    "CLAUDE_ENABLE_BYTE_WATCHDOG": "0",
    # The gateway cannot bound the cost of these.
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    "CLAUDE_CODE_DISABLE_FAST_MODE": "1",
    # Work in the background would go on after the answer, unseen.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # This one and the setting `sandbox` would start a second sandbox, which cannot run in rsi's.
    "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "0",
    # Without this, it refuses to skip permissions for root.
    "IS_SANDBOX": "1",
}
# Read would attach a PDF to the next call, which the gateway refuses. An editor runs no hooks, so it gets a rule.
_PDF = "Read(//**/*.pdf)"
_REFUSE_PDF = "echo 'Read cannot open a PDF here. Extract its text with a command.' >&2; exit 2"
_PDF_HOOK = {"matcher": "Read", "hooks": [{"type": "command", "if": _PDF, "command": _REFUSE_PDF}]}


class Launcher(protocol.Launcher):
    def __init__(self, worker: Worker) -> None:
        self._worker, self._login = worker, Login(worker)

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        connection = self._login.connect(invocation.model)
        model = connection.model
        if model.name != invocation.model or endpoint is None:
            raise SettingsError(
                f"Claude Code now takes {invocation.model} for {model.name}, and rsi does not send the project to "
                "that instead. Undo the change to its settings and resume the run, or start a new one."
            )
        level = self._worker.thinking(model.name) or model.thinking
        effort = connection.effort if level == "off" else "low" if level == "minimal" else level
        flags = [f"--model={model.id}{model.suffix}"]
        flags += [f"--effort={effort}"] if effort and effort != NO_EFFORT else []
        values = _one_model(connection, thinks=level != "off")
        if invocation.system_prompt:
            values["permissions"] = {"deny": [_PDF]}
            # In this mode, a tool is refused any path outside the working folder.
            flags += [*control.NO_HARNESS, "--permission-mode=dontAsk", f"--tools={_names(invocation.tools)}"]
            flags.append(f"--system-prompt={invocation.system_prompt}")
        else:
            values["hooks"] = {"PreToolUse": [_PDF_HOOK]}
            flags += _probing(invocation.tools)
        env = connection.stated.shaping | {connection.variable: endpoint.token}
        return self._start(box, endpoint, flags, values, env, control.prompt(invocation.prompt))

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        """The stub answers to the name of the user's own model, whose context decides how much is loaded."""
        values = self.loading_settings() | ({} if extensions else {"disableAllHooks": True})
        stdin = control.questions(control.ABOUT, control.CONTEXT) + control.prompt("Reply with the word OK.")
        return self._start(box, endpoint, _probing(TOOLS), values, {credentials.KEY: endpoint.token}, stdin)

    def loading_settings(self) -> dict[str, Any]:
        return catalogue.for_choosing(self._login.stated())

    def _start(
        self,
        box: Box,
        endpoint: Endpoint,
        flags: Sequence[str],
        values: Mapping[str, Any],
        env: Mapping[str, str],
        stdin: bytes,
    ) -> Launch:
        """`values` are the settings that the project's own cannot change."""
        shell, folder = self._worker.shell, protocol.agent_folder_in(box)
        # Claude Code takes some variables only from its environment, and lets a project's file override the others.
        places = {settings.ADDRESS: endpoint.url, AGENT_FOLDER_VARIABLE: box.inside(folder)}
        pinned = values["env"] | _PINNED | places
        above = [] if box.sandboxed else rules_above(box.work)
        fixed = {"env": pinned, "sandbox": {"enabled": False}, "claudeMdExcludes": above}
        (file := folder / "pinned.json").write_text(json.dumps({**values, **fixed}))
        return Launch(
            [INSTALL.locate(shell), *control.HEADLESS, *flags, "--settings", box.inside(file)],
            {**env, **pinned, "no_proxy": protocol.no_proxy(shell)},
            stdin=stdin,
            writes=[folder],
            spool="claude-*/**/*.output",
        )


def _names(tools: Sequence[str]) -> str:
    return ",".join(dict.fromkeys(_TOOLS.get(name, name) for name in tools))


def _probing(tools: Sequence[str]) -> list[str]:
    """The flags for an agent that works on the workspace's harness."""
    # Without these two tools, the model is not told of the project's skills and subagents.
    names = _names([*tools, "Skill", *(["task"] if list(tools) == TOOLS else [])])
    # A project's settings can forbid skipping permissions. The tools are then allowed one by one.
    return [PROJECT_ONLY, "--dangerously-skip-permissions", f"--tools={names}", f"--allowedTools={names}"]


def rules_above(workspace: Path) -> list[str]:
    """Globs for the rules that Claude Code takes from the folders above, even past the repository's root."""
    parents = dict.fromkeys([*workspace.parents, *workspace.resolve().parents])
    # Its globs have no escape, so a wildcard stands for the characters that would be special.
    folders = [re.sub(r"[^\w/. -]+", "*", str(parent).rstrip("/")) for parent in parents]
    return [f"{folder}/{name}" for folder in folders for name in (*LAYOUT.rules_names, ".claude/rules/**")]


def _one_model(connection: Connection, *, thinks: bool) -> dict[str, Any]:
    """Subagents, skills, hooks and side calls can each name another model, which the gateway would refuse."""
    model, stated = connection.model, connection.stated
    name, overrides = model.id + model.suffix, stated.model_overrides
    others = (*settings.ALIASES, "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL")
    budget = stated.env.get(settings.THINKING, "") if stated.thinks else ""
    env = dict.fromkeys(others, name) | {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}
    return {
        "env": env | {settings.EFFORT: "", settings.THINKING: budget if thinks else "0"},
        "alwaysThinkingEnabled": thinks,
        "availableModels": [name],
        "fallbackModel": [],
        "switchModelsOnFlag": False,
        "modelOverrides": overrides if model.id in overrides.values() else overrides | {model.id: model.id},
    }
