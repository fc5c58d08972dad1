"""Why a rollout failed or what it wasted, in words that are the same from one task to the next."""

import re
from collections.abc import Sequence
from typing import Literal

from rsi_core.evidence import friction, shell, symptoms
from rsi_core.record import Record
from rsi_core.text import one_line, plain, window
from rsi_core.trajectory import NO_REMARKS, Action

Kind = Literal[
    "tampered", "killed", "idle", "slow check", "check", "unchanged", "friction", "untested", "wrong"
]
_PHRASES: dict[Kind, str] = {
    "tampered": "the agent tampered with the check",
    "killed": "the agent reached a limit before it had finished",
    "idle": "the agent called no tool",
    "slow check": "the check did not end in time",
    "check": 'the check says "{}"',
    "unchanged": "the agent changed no file",
    "friction": 'the agent met the error "{}"',
    "untested": "the agent ran nothing after its last edit",
    "wrong": "the check fails on the agent's work",
}
_OUTPUT_CHARS = 20_000
# Well below where `friction.normalise` cuts a line, since that place moves with the length of a task's names.
_DETAIL_CHARS = 100
_GAP = "…"
# What differs from task to task: quoted text, what `friction.normalise` has marked, and names from the code.
_PARTICULAR = re.compile(
    r"(?<!\w)'[^']*'(?!\w)|[^\s(]*<(?:url|path|id|n)>[^\s:,)]*|(?<=\w)\(.*\)|\[.*\]|\{.*\}"
    r"|(?<![\w-])(?![A-Z]+\d+\b|\w*(?:Error|Exception)\b)\w*(?:\w[-.]\w|_|\d|[a-z][A-Z])(?:[-.]?\w)*"
)
_GAPS = re.compile(rf"{_GAP}(?:\W*{_GAP})+")
_ASSERTION = re.compile(r"^(?:E +|[ \t]*)AssertionError(?: \[\w+\])?: (.+)", re.M)
# The code does not load, whatever a test was about to ask of it.
_BROKEN = re.compile(r"^(?:E +|[ \t]*)((?:Syntax|Indentation|Import|ModuleNotFound)Error: .+)", re.M)
# The words with which test libraries report a wrong value.
_STOCK_WORDS = re.compile(
    r"an?|and|assert|be|but|by|called|deep(?:ly)?|did|differ|equal(?:ity)?|evaluated|exception|expect(?:ed|ion)?"
    r"|expression|false|falsy|found|got|greater|have|in|is|less|lists?|loosely|missing|none|not|null|or|raised?"
    r"|strictly|than|the|throw|times|to|true|undefined|unexpectedly|values?|was|within|places"
)
_FEWEST_OWN_WORDS = 3


class Cause(Record):
    kind: Kind
    # The check's or the tool's words, without a task's own names and numbers.
    detail: str = ""

    @property
    def key(self) -> str:
        """The same for the rollouts that belong together."""
        return f"{self.kind}: {self.detail.casefold()}" if self.detail else self.kind

    @property
    def phrase(self) -> str:
        return _PHRASES[self.kind].format(self.detail)


def of_failure(actions: Sequence[Action], output: str, changed_files: int) -> Cause:
    """For an agent and a check that both came to their ends. `output` is the check's.

    A test's report of a wrong value is particular to its task. Then it is how the agent worked that can recur.
    """
    if not actions:
        return Cause(kind="idle")
    if message := _message(plain(window(output, _OUTPUT_CHARS))):
        return Cause(kind="check", detail=message)
    if not changed_files:
        return Cause(kind="unchanged")
    if missing := next(filter(friction.names_missing, _errors(actions)), None):
        return Cause(kind="friction", detail=missing)
    return Cause(kind="untested" if _is_untested(actions) else "wrong")


def of_waste(actions: Sequence[Action]) -> Cause | None:
    """The most frequent error of a rollout that passed, if it had any."""
    return next((Cause(kind="friction", detail=error) for error in _errors(actions)), None)


def _errors(actions: Sequence[Action]) -> list[str]:
    """An agent that runs failing tests is doing its work."""
    own = (each for each in actions if not symptoms.tests_failed(window(each.output, _OUTPUT_CHARS)))
    return [_general(each.error) for each in friction.of(own)]


def _message(output: str) -> str:
    """What the check objects to, unless that is only a failing test."""
    if not symptoms.tests_failed(output):
        return _general(friction.normalise(symptoms.cause(output, (), NO_REMARKS)))
    if broken := _BROKEN.search(output):
        return _general(friction.normalise(broken[1]))
    messages = (_general(friction.normalise(one_line(line, 300))) for line in _ASSERTION.findall(output))
    return next(filter(_has_own_words, messages), "")


def _has_own_words(message: str) -> bool:
    """Whether the test's author wrote the message."""
    words = re.findall(r"[^\W\d]{2,}", message.casefold())
    return sum(not _STOCK_WORDS.fullmatch(word) for word in words) >= _FEWEST_OWN_WORDS


def _general(normalised: str) -> str:
    """The name of a missing program or module stays, since it is the same for every task."""
    if friction.names_missing(normalised):
        return normalised
    return one_line(_GAPS.sub(_GAP, _PARTICULAR.sub(_GAP, normalised)), _DETAIL_CHARS)


def _is_untested(actions: Sequence[Action]) -> bool:
    for call in (action.call for action in reversed(actions) if action.result):
        if any(each.role == "runs" for each in shell.commands(call.command)):
            return False
        if call.kind in ("edit", "write"):
            break
    return True
