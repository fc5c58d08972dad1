"""The calls that a script makes, as far as its text shows. Most models call Codex's tools from JavaScript."""

import json
import re

from rsi_core.trajectory import ToolCall
from rsi_hosts.codex import tools

_STRING = r""""(?:[^"\\\n]++|\\.|(?!))*+"|'(?:[^'\\\n]++|\\.|(?!))*+'|`(?:[^`\\]++|\\.|(?!))*+`"""
# Comments and other strings are matched too, so that nothing in them is taken for a call.
_TOKEN = re.compile(
    rf"""\btools\.(?P<tool>\w+)|["']?\b(?P<key>cmd|command|workdir)["']?\s*:\s*(?P<value>{_STRING})"""
    rf"|(?P<string>{_STRING})|//[^\n]*",
    re.S,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)


def calls(script: ToolCall, cwd: str) -> list[ToolCall]:
    """One call for each tool that the script names. A call of the shell has all of the script's literal commands."""
    named: dict[str, None] = {}
    commands, patches, folders = list[str](), list[str](), set[str]()
    for token in _TOKEN.finditer(script.body):
        if token["tool"]:
            named[token["tool"]] = None
        elif token["key"] == "workdir":
            folders.add(_value(token["value"]))
        elif token["key"]:
            commands.append(_value(token["value"]))
        elif "*** Begin Patch" in (token["string"] or ""):
            patches.append(_value(token["string"]))
    shell = {"cmd": "\n".join(commands)} | ({"workdir": folders.pop()} if len(folders) == 1 else {})
    found = []
    for tool in named:
        given = (
            "\n".join(patches) if tool == tools.PATCH else shell if tool in tools.SHELLS and commands else ""
        )
        found.append(tools.call(f"{script.id}/{tool}", tool, given or script.body, cwd))
    return found


def _value(literal: str) -> str:
    return (
        _ESCAPE.sub(_unescaped, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if len(escape[1]) > 1 or escape[1] in "bfnrt" else escape[1]
