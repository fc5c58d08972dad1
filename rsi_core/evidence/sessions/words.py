"""Comparing calls and sentences by their uncommon words."""

import re
from collections.abc import Set

REUSE = 0.6
_WORD = re.compile(r"[^\W\d_]{2,}")
_COMMON = re.compile(
    # English
    "about|again|all|also|always|an|and|any|are|as|at|be|but|by|can|did|directly|do|does|don|dont|for|from|get"
    "|has|have|here|how|if|in|instead|into|is|it|its|just|let|like|ll|me|must|my|need|never|no|not|now|of|ok|on"
    "|only|or|our|please|project|re|repo|said|should|so|than|that|the|them|then|there|these|they|this|to|told"
    "|use|using|ve|was|we|what|when|which|why|will|with|would|you|your"
    # Common in commands and in tools' arguments. Stored keys of corrections depend on this list.
    "|call|cd|check|content|edits|limit|newtext|offset|oldtext|path|run|src|test|tests"
)


def sequence(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if not _COMMON.fullmatch(word)]


def uncommon(text: str) -> set[str]:
    return {word for word in set(_WORD.findall(text.lower())) if not _COMMON.fullmatch(word)}


def share(earlier: Set[str], later: Set[str]) -> float:
    """How much of `earlier` comes again in `later`."""
    return len(earlier & later) / len(earlier) if earlier else 0
