"""How a scripted model uses Claude Code's tools."""

import re

from rsi_hosts.scripting import Asked, Call, Edit, LoadSkill, Read, Run, Scripting, ToolUse

_SKILLS = re.compile(r"skills are available for use with the Skill tool:\n\n(.*?)(?:\n\n|\n</|\Z)", re.DOTALL)
_SKILL = re.compile(r"^- ([^\s:]+)(?:: (.*))?$", re.MULTILINE)


class _Scripting(Scripting):
    def has_sent(self, request: Asked) -> bool:
        return "Bash" in request.tools or "Read" in request.tools

    def call(self, use: ToolUse, request: Asked) -> Call:
        match use:
            case Read(path):
                return Call("Read", {"file_path": path})
            case LoadSkill(name, _):
                return Call("Skill", {"skill": name})
            case Run(command):
                return Call("Bash", {"command": command})
            case Edit(path, old, new):
                return Call("Edit", {"file_path": path, "old_string": old, "new_string": new})

    def skills(self, request: Asked) -> dict[LoadSkill, str]:
        listed = _SKILL.findall("\n".join(_SKILLS.findall(request.system)))
        return {LoadSkill(name, ""): about for name, about in listed}


SCRIPTING = _Scripting()
