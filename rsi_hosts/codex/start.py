"""Becomes Codex, with what only the workspace can tell. It needs only the standard library.

The project's MCP servers are turned off, and its subagents are put on the one model.

Usage: start.py WORKSPACE MODEL PROGRAM COMMAND [ARGUMENT...], in the project's folder
Without arguments, it is the hook that Codex runs before it starts a subagent.
"""

import json
import os
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

# In a subagent's file, or in the call that starts it, these choose another model or price, or need the network.
_PINNED_KEYS = {"model", "service_tier", "web_search", "mcp_servers"}
_LEVEL = ("model_reasoning_effort", "reasoning_effort")


def override(values: Mapping[str, object]) -> list[str]:
    """The arguments that put these settings above those of every file. A key may be dotted."""
    return [f"--config={key}={_toml(value)}" for key, value in values.items()]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")


def _pairs(table: Mapping[str, object]) -> Iterator[str]:
    return (f"{_toml(key)} = {_toml(value)}" for key, value in table.items())


def _table(values: Mapping[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := values.get(key), dict) else {}


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() else {}


def _pins(folders: list[Path], model: str) -> dict[str, object]:
    """`folders` are the project's `.codex` folders, of which the last wins."""
    servers: dict[str, object] = {}
    agents: dict[str, object] = {}
    roles: dict[str, dict[str, Any]] = {}
    for folder in folders:
        try:
            settings = _read(folder / "config.toml")
        except (OSError, ValueError) as error:
            sys.exit(f"{folder / 'config.toml'} is not valid TOML 1.0: {error}")
        servers |= {name: {"enabled": False} for name in _table(settings, "mcp_servers")}
        if "default_subagent_model" in _table(settings, "agents"):
            agents["default_subagent_model"] = model
        roles |= dict(_roles(folder, _table(settings, "agents")))
    for number, (name, role) in enumerate(roles.items()):
        if (kept := _on_model(role, model)) is not None:
            copy = Path(os.environ["CODEX_HOME"], f"subagent-{number}.toml")
            copy.write_text("\n".join(_pairs(kept)), "utf-8")
            agents[name] = {"config_file": str(copy)}
    return {key: value for key, value in (("mcp_servers", servers), ("agents", agents)) if value}


def _roles(folder: Path, declared: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    files = [("", file) for file in sorted(folder.glob("agents/**/*.toml"))]
    files += [(name, folder / str(_table(declared, name).get("config_file"))) for name in declared]
    for name, file in files:
        # Codex passes over a subagent that it cannot read.
        with suppress(OSError, ValueError):
            if (role := _read(file)) and (found := role.get("name") or name):
                yield str(found).strip(), role


def _add_hook() -> None:
    """No setting keeps the model from naming another one when it starts a subagent."""
    hook = {"type": "command", "command": shlex.join([sys.executable, "-I", "-S", __file__])}
    hooks = {"PreToolUse": [{"matcher": ".*spawn_agent$", "hooks": [hook]}]}
    Path(os.environ["CODEX_HOME"], "hooks.json").write_text(json.dumps({"hooks": hooks}), "utf-8")


def hold_to_model() -> None:
    event = json.load(sys.stdin.buffer)
    asked = _table(event, "tool_input")
    if kept := _on_model(asked, event["model"]):
        answer = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": kept}
        json.dump({"hookSpecificOutput": answer}, sys.stdout)


def _on_model(values: dict[str, Any], model: str) -> dict[str, Any] | None:
    """A subagent's file or call without the pinned keys. None if it has none."""
    if not values.keys() & _PINNED_KEYS:
        return None
    # A level of reasoning that was chosen for another model may not exist on this one.
    dropped = {*_PINNED_KEYS, *(() if values.get("model", model) == model else _LEVEL)}
    return {key: value for key, value in values.items() if key not in dropped}


def main(workspace: str, model: str, program: str, command: str, *arguments: str) -> None:
    here, top = Path.cwd(), Path(workspace).resolve()
    levels = [level for level in (*reversed(here.parents), here) if level.is_relative_to(top)]
    pins = _pins([level / ".codex" for level in levels], model)
    _add_hook()
    # A table replaces the keys in it that earlier arguments have set.
    os.execv(program, [program, command, *override(pins), *arguments])


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    else:
        hold_to_model()
