"""The message that an editor reads before its one retry."""

from collections.abc import Iterable

from rsi_core.errors import Invalid
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.text import count, inert, one_line
from rsi_core.text.masking import mask

_MAX_PROBLEM_CHARS = 500
_ROOM_FOR_THE_COUNT = 40


def shown(text: str, size: int = 80) -> str:
    """An editor's own words, fit to quote. Masking comes first, since half a secret is not recognised."""
    return one_line(inert(mask(text)), size)


def refuse(problems: Iterable[str]) -> None:
    """Raise one error for all the problems, if there are any. Those that do not fit are counted."""
    lines = [shown(problem, _MAX_PROBLEM_CHARS) for problem in dict.fromkeys(problems)]
    if len(lines) == 1:
        raise Invalid(lines[0])
    message = ""
    for index, line in enumerate(lines):
        if len(message) + len(line) > MAX_REFUSAL_CHARS - _ROOM_FOR_THE_COUNT:
            message += f"- And {count(len(lines) - index, 'more problem')}."
            break
        message += f"- {line}\n"
    if message:
        raise Invalid(message.rstrip())
