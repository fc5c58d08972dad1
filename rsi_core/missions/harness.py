"""How a mission shows the harness: first the files that the agent saw, and from long files the relevant passages."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from rsi_core.harness import extent, skills
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Surface
from rsi_core.missions.budget import Part
from rsi_core.missions.parts import Rank
from rsi_core.text import fenced, one_line
from rsi_core.text.words import words

# A file that is longer than a third of the mission's budget is offered in passages of up to this size.
_PASSAGE_CHARS = 1_500
_HEADING = re.compile(r"#{1,6} +(.+)")


@dataclass(frozen=True)
class _Passage:
    first_line: int
    lines: list[str]
    heading: str

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def files(surface: Surface) -> dict[str, bytes]:
    return {_place(path): surface.files[path].data for path in _readable(surface)}


def _readable(surface: Surface) -> list[str]:
    hidden = {*surface.layout.tops("settings"), *extent.borrowed_programs(surface, surface.files)}
    return [path for path in surface.files if path not in hidden]


def _place(path: str) -> str:
    """A file may be imported from a folder above the project's."""
    return f"surface/{path.replace('../', '_above/')}"


def parts(
    surface: Surface, editable: Collection[Component], opened: Collection[str], evidence: str, budget: int
) -> list[Part]:
    """The files that every request carries, those that the agent `opened`, and a list of the others."""
    texts = [path for path in _readable(surface) if not surface.files[path].binary]
    always = [path for path in surface.always_on() if path in texts]
    seen = [*always, *(path for path in texts if path in opened and path not in always)]
    shown = [part for path in seen for part in _file(surface, path, evidence, budget)]
    others = [
        path for path in sorted(surface.files) if path not in seen and surface.component(path) in editable
    ]
    if others:
        listing = "\n".join(_entry(surface, path) for path in others)
        text = f"### Other harness files, under `surface/`\n{listing}"
        shown.append(Part(text, "harness.md", "the list of other harness files", rank=Rank.BACKGROUND))
    return [
        Part("## The current harness" if shown else "## The current harness\nIt has no files yet."),
        *shown,
    ]


def _entry(surface: Surface, path: str) -> str:
    file = surface.files[path]
    about = skills.description(file) if surface.component(path) == "skill" else None
    size = f"- `{path}`, {len(file.text):,} characters"
    return f"{size}: {one_line(about, 160)}" if about else size


def _file(surface: Surface, path: str, evidence: str, budget: int) -> Iterator[Part]:
    """Once a file has taken a third of the budget, its other passages rank below the raw evidence."""
    text, room = surface.files[path].text, budget // 3
    if len(text) <= room:
        yield Part(f"### `{path}`\n{fenced(text)}", _place(path), rank=Rank.SEEN)
        return
    passages = _passages(text)
    ranks: dict[int, int] = {}
    for passage in _by_relevance(passages, evidence):
        room -= len(passage.text)
        ranks[passage.first_line] = Rank.SEEN if room >= 0 else Rank.MORE_SEEN + len(ranks)
    for passage in passages:
        lines = f"lines {passage.first_line} to {passage.first_line + len(passage.lines) - 1}"
        yield Part(
            f"### `{path}`, {lines}\n{fenced(passage.text)}",
            _place(path),
            f"{lines} ({passage.heading})" if passage.heading else lines,
            rank=ranks[passage.first_line],
        )


def _passages(text: str) -> list[_Passage]:
    """Whole lines. A passage ends before a heading once it is half full."""
    passages: list[_Passage] = []
    heading, size = "", 0
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if found := _HEADING.match(line):
            heading = one_line(found[1], 40)
        if not passages or size + len(line) > _PASSAGE_CHARS or (found and size > _PASSAGE_CHARS // 2):
            passages.append(_Passage(number, [], heading))
            size = 0
        passages[-1].lines.append(line)
        size += len(line) + 1
    return passages


def _by_relevance(passages: Sequence[_Passage], evidence: str) -> list[_Passage]:
    """Sorted by the words that they share with the evidence. A word that few passages have counts for more."""
    wanted = words(evidence)
    shared = {passage.first_line: words(passage.text) & wanted for passage in passages}
    frequency = Counter(word for own in shared.values() for word in own)

    def score(passage: _Passage) -> float:
        return sum(math.log(len(passages) / frequency[word]) for word in shared[passage.first_line])

    return sorted(passages, key=score, reverse=True)
