"""What the probes showed to exist."""

import re
from collections.abc import Iterable, Iterator

from rsi_core.harness.guards.references import commands
from rsi_core.harness.guards.references.reference import Reference
from rsi_core.trajectory import Action

_NOT_THERE = re.compile(
    r"not found|No such file|No rule to make target|Missing script|No module named|can't open file"
    r"|Cannot find module|does not contain recipe",
    re.I,
)


def ran(actions: Iterable[Action]) -> Iterator[Reference]:
    """What the agent ran. A pipe can hide the exit code, so the output must not say that something is missing."""
    for action in actions:
        if not (source := action.call.command) or not action.result or _NOT_THERE.search(action.output):
            continue
        # After a failure, the rest of a chain has not run. Discarded errors hide whether anything has.
        if not (action.failed and "&&" in source) and not re.search(r"[2&]> */dev/null|\|\|", source):
            yield from commands.references(source)


def changed(diff: str) -> set[str]:
    """The files in the diff of an agent's work, from the repository's root."""
    return set(re.findall(r"^diff --git a/(.+) b/\1$", diff, re.M))
