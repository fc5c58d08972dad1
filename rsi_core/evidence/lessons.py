"""Finding the lessons that bear on a task."""

import math
from collections import Counter
from collections.abc import Sequence

from rsi_core.text.words import words
from rsi_core.wire.views import LessonView

MAX_LESSONS = 5
# The most lessons that one domain keeps active.
MAX_ACTIVE = 100


def best_matches(task: str, newest_first: Sequence[LessonView]) -> list[LessonView]:
    """The newest lesson of each cue that shares words with the task. Rare words count for more."""
    by_cue: dict[frozenset[str], LessonView] = {}
    for lesson in newest_first:
        by_cue.setdefault(frozenset(words(lesson["cue"])), lesson)
    frequency = Counter(word for cue in by_cue for word in cue)
    wanted = words(task)

    def score(cue: frozenset[str]) -> float:
        return sum(math.log(1 + len(by_cue) / frequency[word]) for word in cue & wanted) / math.sqrt(len(cue))

    ranked = sorted((cue for cue in by_cue if cue & wanted), key=score, reverse=True)
    return [by_cue[cue] for cue in ranked[:MAX_LESSONS]]
