"""The scripted solver. It knows the example's fix, and does more only where its harness says so."""

import html
import re
from collections.abc import Iterator

from rsi_cli.demo.messages import Call, Reply, Request

SOURCE = "shipping.py"
BUG, FIX = "if grams < limit:", "if grams <= limit:"
CUE = "before you finish"

_SKILL = re.compile(r"<description>(.*?)</description>\s*<location>(.*?)</location>", re.DOTALL)
_RUN = re.compile(r"\brun `([^`]+)`", re.IGNORECASE)


def respond(request: Request) -> Reply:
    done = [Call(turn.name, turn.args) for turn in request.turns]
    for remark, call in _plan(request):
        if call not in done and call.name in request.tools:
            return Reply(remark, [call])
    if _edit(BUG, FIX) in done:
        return Reply("A band now includes its limit: I changed `<` to `<=` in price().")
    return Reply("I am a script that can only fix the demo's example, so I changed no code.")


def _plan(request: Request) -> Iterator[tuple[str, Call]]:
    """Every call that is due, given what has been read so far."""
    read = {turn.args.get("path"): turn.result for turn in request.turns if turn.name == "read"}
    yield "I will read the pricing code.", Call("read", {"path": SOURCE})
    if BUG in read.get(SOURCE, ""):
        yield "The comparison leaves out the limit.", _edit("if grams <", "if grams <=")
        yield "That text occurs twice, so I will quote more of it.", _edit(BUG, FIX)

    skills = [html.unescape(path) for about, path in _SKILL.findall(request.system) if CUE in about.lower()]
    for path in skills:
        yield "A skill applies here.", Call("read", {"path": path})
    for text in [request.system, *(read.get(path, "") for path in skills)]:
        for command in _commands(text):
            yield "My instructions ask for one more step.", Call("bash", {"command": command})


def _commands(instructions: str) -> list[str]:
    return [
        found for line in instructions.splitlines() if CUE in line.lower() for found in _RUN.findall(line)
    ]


def _edit(old: str, new: str) -> Call:
    return Call("edit", {"path": SOURCE, "edits": [{"oldText": old, "newText": new}]})
