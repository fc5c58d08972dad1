"""A harness without some of its parts. Every other byte stays as it is.

A step that offers such a harness as the candidate LABEL saves `CUT.dump_json(parts)` as `cut_of(LABEL)`, beside
`LABEL.changes`. The gate then validates it as a removal, and lets the user keep any of those parts.
"""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from pydantic import TypeAdapter

from rsi_core.harness import guards
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import File, Surface
from rsi_core.pruning import outline, references
from rsi_core.pruning.outline import Block
from rsi_core.settings.schema import Settings

CUT = TypeAdapter(list[Part])


def cut_of(label: str) -> str:
    return f"{label}.cut"


def validate(base: Surface, lean: Surface, settings: Settings) -> list[str]:
    """The guards. No model writes a removal, so it may reach some components that editors may not."""
    return guards.validate(base, lean, settings, "", {*settings.editable, "import", "rule", "subagent"})


def without(surface: Surface, parts: Iterable[Part]) -> Surface:
    """A part stays if something that stays refers to it. Comments and imports always stay."""
    return Remover(surface).without(parts)


class Remover:
    """Reads a harness once, for several removals."""

    def __init__(self, surface: Surface) -> None:
        self.surface, self.blocks = surface, outline.of(surface)
        self.references = references.find(surface, self.blocks)
        self.pointers = {each.source: each.target for each in self.references if each.is_pointer}
        self.imports = {block for block in self.blocks if references.brings_in_a_file(surface, block)}
        self._by_line = {(block.path, block.line): block for block in self.blocks}

    def blocks_of(self, part: Part) -> list[Block]:
        return [block for line in part.lines if (block := self._by_line.get((part.path, line)))]

    def without(self, parts: Iterable[Part]) -> Surface:
        going = self.going(parts)
        files = {path: file for path, file in self.surface.files.items() if path not in going}
        for path, blocks in groupby(filter(going.__contains__, self.blocks), lambda block: block.path):
            files[path] = _without_lines(files[path], {line for block in blocks for line in block.lines})
        return self.surface.model_copy(update={"files": files})

    def going(self, parts: Iterable[Part]) -> set[Block | str]:
        """The blocks and the whole files that go with these parts."""
        named: set[Block | str] = set()
        for part in parts:
            is_text = part.kind in ("section", "rule")
            named.update(self.blocks_of(part) if is_text else references.files_of(self.surface, part.path))
        while True:
            going = self._with_dependants(named)
            missed = [each.target for each in self.references if each.source not in going]
            if not (held := named & {own for each in going.intersection(missed) for own in self.body(each)}):
                return going
            named -= held

    def body(self, target: Block | str) -> Sequence[Block | str]:
        """All that a reference to this heading, skill or subagent is about."""
        if isinstance(target, str):
            return references.files_of(self.surface, target)
        return [target, *(block for block in self.blocks if target in block.above)]

    def _with_dependants(self, named: set[Block | str]) -> set[Block | str]:
        going = {each for each in named if isinstance(each, str)}.union(
            block for block in self.blocks if block in named and block.role in ("rule", "text")
        )
        going -= {*self.imports, *self.pointers}
        while True:
            more = {pointer for pointer, target in self.pointers.items() if target in going}
            more |= self._unused_frames(named, going)
            if more <= going:
                return going
            going |= more

    def _unused_frames(self, named: set[Block | str], going: set[Block | str]) -> set[Block]:
        """Headings and introductions that have lost all that stood under them, and those headings' dividers."""
        lost: set[Block] = set()
        used: set[Block] = set()
        unused: set[Block] = set()
        for block in reversed(self.blocks):
            is_bare = block.role in ("heading", "introduction") and not (
                block in used or block in self.imports
            )
            if is_bare and (block in named or (block.is_frame and block in lost)):
                unused.add(block)
            if block in going or block in unused:
                lost.update(block.above)
            elif block.role not in ("comment", "divider"):
                used.update(block.above)
        dividers = (block for block in self.blocks if block.role == "divider")
        return unused | {
            each for each in dividers if (each.above[-1] in unused if each.above else each in named)
        }


def _without_lines(file: File, numbers: Collection[int]) -> File:
    """Of the blank lines around and between those that go, one run stays."""
    body = file.data.removeprefix(BOM_UTF8)
    lines = list(enumerate(body.splitlines(keepends=True), 1))
    kept: list[bytes] = []
    for is_gap, group in groupby(lines, lambda line: line[0] in numbers or not line[1].strip()):
        stretch = list(group)
        runs = [list(run) for goes, run in groupby(stretch, lambda line: line[0] in numbers) if not goes]
        if is_gap and stretch[-1] == lines[-1]:
            runs = [run for run in runs if run[-1] == lines[-1]]
        elif is_gap and stretch[0] == lines[0]:
            runs = [run for run in runs if run[0] == lines[0]]
        kept += [text for run in runs[:1] for _, text in run]
    return file.model_copy(update={"data": file.data.removesuffix(body) + b"".join(kept)})
