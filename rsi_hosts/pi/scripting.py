"""How a scripted model uses pi's tools."""

import html
import re

from rsi_hosts.scripting import Asked, Call, Edit, LoadSkill, Read, Run, Scripting, ToolUse

_SKILL = re.compile(
    r"<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>", re.DOTALL
)


class _Scripting(Scripting):
    def has_sent(self, request: Asked) -> bool:
        return "bash" in request.tools or "read" in request.tools

    def call(self, use: ToolUse, request: Asked) -> Call:
        match use:
            case Read(path) | LoadSkill(_, path):
                return Call("read", {"path": path})
            case Run(command):
                return Call("bash", {"command": command})
            case Edit(path, old, new):
                return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})

    def skills(self, request: Asked) -> dict[LoadSkill, str]:
        listed = (map(html.unescape, fields) for fields in _SKILL.findall(request.system))
        return {LoadSkill(name, path): about for name, about, path in listed}


SCRIPTING = _Scripting()
