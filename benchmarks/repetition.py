"""Repetitive text, such as a model stuck in a loop writes, must not stall masking or the parser of replies."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from benchmarks import rig
from rsi_core.errors import Invalid
from rsi_core.missions.replies import parse_proposal
from rsi_core.text.masking import mask

KEY = "-----BEGIN RSA PRIVATE " + "KEY-----"
EDITS = '<edits>\n<append path="AGENTS.md">\nRun the checks.\n</append>\n</edits>'
PARTS = 10


def measure(rounds: int) -> bool:
    secrets = ["eyJ-", "sk-", "://a:", "TOKEN=", "a", " ", "\\", f"{KEY}\n"]
    masked = [(start, piece, 300_000 // len(piece)) for start in ("", "TOKEN=", KEY) for piece in secrets]
    tags = ["<edits>", " ", "\n", "<notes>", '<write path="a">', "</write> x", "<a"]
    parsed = [(start, piece, 50_000) for start in (EDITS, '<edits><write path="a">') for piece in tags]
    met = [_worst("masking", _mask, masked, rounds), _worst("parsing a reply", _parse, parsed, rounds)]
    return all(met)


def _mask(text: str) -> None:
    mask(text, ["a1B2c3D4e5" * 4])


def _parse(text: str) -> None:
    with suppress(Invalid):
        parse_proposal(text, 600)


def _worst(
    what: str, read: Callable[[str], None], cases: Sequence[tuple[str, str, int]], rounds: int
) -> bool:
    """Each text against the same repeats in ten texts. Linear time gives a ratio of 1, and quadratic time 10."""

    def milliseconds(texts: Sequence[str]) -> float:
        started = time.process_time()
        for text in texts:
            read(text)
        return 1000 * (time.process_time() - started)

    def best(texts: Sequence[str]) -> float:
        return min(milliseconds(texts) for _ in range(rounds))

    timed = [
        (best([start + piece * count]), best([start + piece * (count // PARTS)] * PARTS), piece)
        for start, piece, count in cases
    ]
    whole, in_parts, piece = max(timed, key=lambda each: each[0] / each[1])
    return rig.compare(f"{what}, at its worst with {piece!r}", whole, in_parts, "ms", at_most=3)
