"""A delta that repeats the task's own words has memorised the task, and teaches little about the next one."""

import re
import unicodedata
from collections.abc import Iterator

from rsi_core.harness.surface import Change

RUN_WORDS = 8
# Thai, Japanese and Chinese put no spaces between words, which are about two characters long.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"(?P<half>[{_UNSPACED}])|[^\W{_UNSPACED}]+")


def warnings(changes: list[Change], task: str) -> Iterator[str]:
    wanted = set(_runs(task))
    for change in changes:
        if not (wanted and change.after):
            continue
        repeated = wanted.intersection(_runs(change.after.text))
        if repeated and repeated.difference(_runs(change.before.text if change.before else "")):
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
