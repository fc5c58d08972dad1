"""A delta that repeats the task's own words has memorised the task, and teaches little about the next one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.surface import Change

RUN_WORDS = 8
# Thai, Japanese and Chinese put no spaces between words, which are about two characters long.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"(?P<half>[{_UNSPACED}])|[^\W{_UNSPACED}]+")

# Lines of a diff that are removed, and those that take their place.
_REPLACED = re.compile(r"^(?:-(?!-- ).*\n)+(?:\+(?!\+\+ ).*\n)+", re.M)
# A shorter line, or one without an operator or a bracket, can stand in a general rule.
_FEWEST_CODE_CHARS = 12
_CODE = re.compile(r"[=<>()\[\]{}]")
_ADVICE = "Write a general habit that holds for other tasks, without a task's own words or fix."


def problems(
    changes: list[Change], answers: Sequence[tuple[str, str]], prompts: Sequence[str]
) -> Iterator[str]:
    """For a search, whose races would reward an edit that gives a task's answer away.

    `answers` has the prompt and the fixed lines of each task that the editor saw, and `prompts` all training prompts.
    Words that most prompts have are their common form, and a line that several tasks change alike is a convention.
    """
    spread = Counter(run for prompt in prompts for run in set(_runs(prompt)))
    runs = {run for prompt, _ in answers for run in _runs(prompt) if spread[run] <= max(1, len(prompts) // 2)}
    fixed = Counter(line for _, line in {(prompt, line) for prompt, text in answers for line in _code(text)})
    for change in changes:
        if repeated := _added(change, runs):
            yield f'{change.path} repeats "{shown(" ".join(min(repeated)))}" from a task. {_ADVICE}'
        old, new = (" ".join(file.text.split()) if file else "" for file in (change.before, change.after))
        for line in sorted(line for line, tasks in fixed.items() if tasks == 1):
            if line in new and line not in old:
                yield f'{change.path} quotes "{shown(line)}" from the work on one task. {_ADVICE}'


def replaced(diff: str) -> str:
    """The lines that a diff rewrites, before and after. What it only adds may be a convention, such as a header."""
    return "\n".join(line[1:] for block in _REPLACED.findall(diff) for line in block.splitlines())


def _code(text: str) -> Iterator[str]:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return (line for line in lines if len(line) >= _FEWEST_CODE_CHARS and _CODE.search(line))


def _added(change: Change, wanted: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    if not (wanted and change.after):
        return set()
    repeated = wanted.intersection(_runs(change.after.text))
    return repeated and repeated.difference(_runs(change.before.text if change.before else ""))


def warnings(changes: list[Change], task: str) -> Iterator[str]:
    wanted = set(_runs(task))
    for change in changes:
        if _added(change, wanted):
            yield (
                f"{change.path} repeats a long run of the task's own words. "
                "It may have memorised this task instead of learning from it."
            )


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    """Every stretch of the text that is RUN_WORDS words long."""
    units = list(_UNIT.finditer(unicodedata.normalize("NFKC", text).casefold()))
    spelled = [unit[0] for unit in units]
    words = [0.5 if unit["half"] else 1 for unit in units]
    start, length = 0, 0.0
    for end, size in enumerate(words, 1):
        length += size
        while length >= RUN_WORDS:
            yield tuple(spelled[start:end])
            length -= words[start]
            start += 1
