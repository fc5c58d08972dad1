"""Text that the host loads twice."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from rsi_core.harness import parts
from rsi_core.harness.finding import Finding
from rsi_core.harness.layout import TEXTS
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.surface import Surface

# A shorter text is often a label, or a step that two procedures share.
_LEAST_CHARS = 80


class _Paragraph(NamedTuple):
    path: str
    first: int
    last: int
    text: str


def find(host: Predictor, surface: Surface) -> Iterator[Finding]:
    """Two files that are loaded on demand may never meet, so each is compared only with what every request holds."""
    always = parts.always_sent(host, surface)
    later = [path for path in surface.files if surface.component(path) in TEXTS and path not in always]
    known: dict[str, _Paragraph] = {}
    for path in (*always, *later):
        seen = known if path in always else dict(known)
        pairs = [(each, seen.setdefault(each.text, each)) for each in _paragraphs(surface, path)]
        # Copies that follow each other make one finding.
        for source, group in groupby(pairs, lambda pair: None if pair[0] is pair[1] else pair[1].path):
            if source:
                run = list(group)
                (start, original), end = run[0], run[-1][0].last
                what = "This line repeats" if start.first == end else f"Lines {start.first} to {end} repeat"
                where = f"{surface.real(source) or source}:{original.first}"
                yield Finding(
                    path, start.first, "duplicate", f"{what} text from {where}, so it is loaded twice."
                )


def _paragraphs(surface: Surface, path: str) -> Iterator[_Paragraph]:
    cut = parts.first_cut_line(surface, path)
    tokens = parts.blocks(surface.files[path])
    for opening, token in pairwise(tokens):
        if opening.type == "paragraph_open" and opening.map and (cut is None or opening.map[1] < cut):
            text = " ".join(token.content.split())
            if len(text) >= _LEAST_CHARS:
                yield _Paragraph(path, opening.map[0] + 1, opening.map[1], text)
