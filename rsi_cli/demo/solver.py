"""The scripted solver. It knows the example's fixes, and does more only where its harness says so."""

import re
from collections.abc import Generator

from rsi_cli.demo import price_changes
from rsi_cli.demo.messages import Reply, Request
from rsi_hosts.scripting import Edit, Read, Run, ToolUse

SOURCE = "shipping.py"
BUG, FIX = "if grams < limit:", "if grams <= limit:"
CUE = "before you finish"
# A skill that is listed without its description applies if its name has this word.
NAME_CUE = "finish"

_RUN = re.compile(r"\brun `([^`]+)`", re.IGNORECASE)


def respond(request: Request) -> Reply:
    """Goes through the work from its start, with the results so far, up to the first call that has none."""
    work, results = _work(request), [turn.result for turn in request.turns]
    try:
        remark, use = next(work)
        while True:
            if (call := request.call(use)).name not in request.tools:
                remark, use = work.send(None)
            elif results:
                remark, use = work.send(results.pop(0))
            else:
                return Reply(remark, [call])
    except StopIteration as end:
        return Reply(end.value)


def _work(request: Request) -> Generator[tuple[str, ToolUse], str | None, str]:
    """Is sent the result of each tool use, or None if the agent lacks the tool. Returns the last message."""
    edited, done = None, "A band now includes its limit: I changed `<` to `<=` in price()."
    source = (yield "I will read the pricing code.", Read(SOURCE)) or ""
    if prices := price_changes.asked_for(request.prompt):
        edited = yield "The price is in BANDS.", Edit(SOURCE, *prices)
        done = f"That band now costs {prices[1]} cents."
    elif BUG in source:
        yield "The comparison leaves out the limit.", Edit(SOURCE, "if grams <", "if grams <=")
        edited = yield "That text occurs twice, so I will quote more of it.", Edit(SOURCE, BUG, FIX)

    instructions = [request.system, *request.later]
    for skill, about in request.scripting.skills(request).items():
        if CUE in about.lower() if about else NAME_CUE in skill.name:
            instructions.append((yield "A skill applies here.", skill) or "")
    for command in dict.fromkeys(_commands("\n".join(instructions))):
        yield "My instructions ask for one more step.", Run(command)

    if edited is None:
        return "I am a script that can only fix the demo's example, so I changed no code."
    return done


def _commands(instructions: str) -> list[str]:
    return [
        found for line in instructions.splitlines() if CUE in line.lower() for found in _RUN.findall(line)
    ]
