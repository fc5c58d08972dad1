"""How a scripted model uses Codex's tools, which most of its models call from JavaScript."""

import json
import shlex
from typing import Any

from rsi_hosts.codex import skill_list
from rsi_hosts.scripting import Asked, Call, Edit, LoadSkill, Read, Run, Scripting, ToolUse


class _Scripting(Scripting):
    def has_sent(self, request: Asked) -> bool:
        return "exec" in request.tools or "exec_command" in request.tools

    def call(self, use: ToolUse, request: Asked) -> Call:
        match use:
            case Read(path) | LoadSkill(_, path):
                return self.call(Run(f"cat {shlex.quote(path)}"), request)
            case Run(command):
                return _call(
                    "exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000}, request
                )
            case Edit():
                return _call("apply_patch", _patch(use, request), request)

    def skills(self, request: Asked) -> dict[LoadSkill, str]:
        listed = skill_list.parse(request.system)
        return {LoadSkill(each.name, each.path): each.description for each in listed}


def _call(tool: str, args: dict[str, Any] | str, request: Asked) -> Call:
    if tool in request.tools:
        return Call(tool, args)
    if "exec" in request.tools:
        code = f"const result = await tools.{tool}({json.dumps(args)});\ntext(result.output ?? result);"
        return Call("exec", code)
    # For a model that it does not know, Codex has `apply_patch` only as a command.
    command = f"{tool} <<'PATCH'\n{args}\nPATCH"
    return Call("exec_command", {"cmd": command, "login": False})


def _patch(edit: Edit, request: Asked) -> str:
    """A patch quotes whole lines, so Codex refuses one that has only `old`."""
    _, line = edit.line_in(request.turns) or ("", edit.old)
    change = f"@@\n-{line}\n+{line.replace(edit.old, edit.new)}"
    return f"*** Begin Patch\n*** Update File: {edit.path}\n{change}\n*** End Patch"


SCRIPTING = _Scripting()
