"""Turning text into a slug, or into the words by which two texts are compared."""

import itertools
import re
import unicodedata

SLUG_CHARS = 48
# A slug that is cut shorter than this says too little.
_MIN_SLUG_CHARS = 16
_SLUG_SOURCE_CHARS = 500
_CLAUSE_END = re.compile(r"[.,;:!?]\s|[\n。，；！？]")
# Scripts that put no spaces between words: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_FILLER = re.compile(
    "a|an|and|any|are|as|at|be|by|for|from|if|in|into|is|it|its|of|on|or|that|the|this|to|when|with"
)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _hyphenated(text: str) -> str:
    # Marks are kept, since they are the vowels of Indic scripts.
    spaced = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in _fold(text))
    return "-".join(spaced.split())


def slug(text: str, fallback: str) -> str:
    whole = _hyphenated(text)
    if len(whole) <= SLUG_CHARS:
        return whole or fallback
    whole_words = whole[: SLUG_CHARS + 1].rpartition("-")[0]
    return whole_words if len(whole_words) >= _MIN_SLUG_CHARS else whole[:SLUG_CHARS]


def entry_slug(task: str, fallback: str) -> str:
    """A long task is cut at the end of a clause if it can be, and never ends in a word such as "the"."""
    task = re.sub("['’]", "", task[:_SLUG_SOURCE_CHARS])
    if len(_hyphenated(task)) <= SLUG_CHARS:
        return slug(task, fallback)
    clauses = (_hyphenated(task[: end.start()]) for end in _CLAUSE_END.finditer(task))
    fitting = [clause for clause in clauses if _MIN_SLUG_CHARS <= len(clause) <= SLUG_CHARS]
    return fitting[-1] if fitting else re.sub(f"(?:-(?:{_FILLER.pattern}))+$", "", slug(task, fallback))


def natural(text: str) -> str:
    """A key that sorts `svc-2` before `svc-10`, whatever their case."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), text.casefold())


def words(text: str) -> set[str]:
    """A text's words without plain endings; pairs of characters where a script has no spaces."""
    found: set[str] = set()
    for unspaced, word in _WORD.findall(_fold(text)):
        if unspaced:
            found.update(map("".join, itertools.pairwise(unspaced)) if len(unspaced) > 1 else [unspaced])
        elif not _FILLER.fullmatch(word):
            found.add(re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word))
    return found
