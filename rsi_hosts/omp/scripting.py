"""How a scripted model uses oh-my-pi's tools."""

import re

from rsi_hosts.scripting import Asked, Call, Edit, LoadSkill, Read, Run, Scripting, ToolUse

_SKILLS = re.compile(r"^<skills>$(.*?)^</skills>$", re.DOTALL | re.MULTILINE)
_SKILL = re.compile(r"^- ([^\s:]+): (.*)$", re.MULTILINE)


class _Scripting(Scripting):
    def has_sent(self, request: Asked) -> bool:
        return "artifact://" in request.system

    def call(self, use: ToolUse, request: Asked) -> Call:
        match use:
            case Read(path):
                return Call("read", {"path": path})
            case LoadSkill(name, _):
                return Call("read", {"path": f"skill://{name}"})
            case Run(command):
                return Call("bash", {"command": command})
            case Edit():
                return Call("edit", {"input": _patch(use, request)})

    def skills(self, request: Asked) -> dict[LoadSkill, str]:
        listed = _SKILL.findall("".join(_SKILLS.findall(request.system)))
        return {LoadSkill(name, ""): about for name, about in listed}


def _patch(edit: Edit, request: Asked) -> str:
    """A patch quotes the file's tag and the line's number as `read` has shown them. omp refuses a made-up tag."""
    shown, numbered = edit.line_in(request.turns) or (f"[{edit.path}#0000]", f"1:{edit.old}")
    number, _, line = numbered.partition(":")
    return f"{shown.splitlines()[0]}\nPUT {number}.={number}:\n+{line.replace(edit.old, edit.new)}"


SCRIPTING = _Scripting()
