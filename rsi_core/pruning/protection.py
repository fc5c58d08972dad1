"""Which parts stay whatever the rollouts say. A suite cannot see every reason for a rule."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Literal

from rsi_core.errors import Invalid
from rsi_core.harness import parts
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import is_within
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Surface
from rsi_core.pruning import cues, outline, references, removal, subjects
from rsi_core.pruning.outline import Block
from rsi_core.pruning.work import Work
from rsi_core.record import Record
from rsi_core.settings.schema import Settings

Reason = Literal[
    "pinned", "frozen", "import", "referenced", "unloaded", "prohibition", "safety", "language", "untouched"
]
_PIN = re.compile(r"(?:<!--|#)\s*rsi\s*:\s*keep\b", re.I)


class Protection(Record):
    reason: Reason
    # It follows "not tested: ", and has no full stop.
    phrase: str


def assess(
    host: Predictor, surface: Surface, settings: Settings, work: Work | None = None
) -> dict[Part, Protection | None]:
    """The parts to weigh, in the order of `parts.split`, each with why it must stay. None means that it may go.

    Without `work`, the answer says which parts to screen. Ask again after screening, with the work of the suite and
    of all rollouts together: the parts are the same, and some more of them are then `untouched`.

    A bare heading and a line that only points to a skill are not listed. They go with what they belong to.
    """
    harness = _Harness(surface, settings, work)
    weighed = filter(harness.stands_alone, parts.split(host, surface, set(harness.apart())))
    return {part: next(harness.protections(part), None) for part in weighed}


def split(host: Predictor, surface: Surface, settings: Settings) -> list[Part]:
    """All parts as a pruning divides them, with those that `assess` does not list."""
    return parts.split(host, surface, set(_Harness(surface, settings, None).apart()))


def lost_pin(before: Surface, after: Surface) -> str | None:
    """The first pinned text that a removal takes out, quoted and with its file."""
    blocks, left = outline.of(before), Counter((block.path, block.text) for block in outline.of(after))
    pinned = set(_pinned(blocks))
    for block in blocks:
        if not block.is_frame and pinned.intersection((block, *block.above)):
            left[block.path, block.text] -= 1
            if left[block.path, block.text] < 0:
                return f'"{shown(block.text, 60)}" in {shown(block.path)}'
    return None


class _Harness:
    def __init__(self, surface: Surface, settings: Settings, work: Work | None) -> None:
        self.surface, self.settings, self.remover = surface, settings, removal.Remover(surface)
        self.pinned = set(_pinned(self.remover.blocks))
        self.referrers = {
            own: each.source
            for each in self.remover.references
            if not each.is_pointer
            for own in self.remover.body(each.target)
        }
        self.coverage = subjects.Coverage(surface, work) if work else None
        divided = {block.path for block in self.remover.blocks}
        self.foreign = {path for path in divided if cues.is_foreign_file(surface.files[path].text)}
        self.titles = set(outline.titles(surface, self.remover.blocks))
        self._refusals: dict[str, str | None] = {}

    def apart(self) -> Iterator[tuple[str, int]]:
        """Where some passages of a section must stay and others may go, the blocks of those unlike its first."""
        firsts: dict[tuple[str, tuple[Block, ...]], bool] = {}
        for passage in outline.passages(self.remover.blocks):
            held = (block in self.pinned or block in self.remover.imports for block in passage)
            stays = any(held) or any(self._by_words(passage, passage[0].path))
            if firsts.setdefault((passage[0].path, passage[0].above), stays) != stays:
                yield from ((block.path, block.line) for block in passage)

    def stands_alone(self, part: Part) -> bool:
        own = self.remover.blocks_of(part)
        return not own or any(
            block in self.remover.imports or not (block.is_frame or block in self.remover.pointers)
            for block in own
        )

    def protections(self, part: Part) -> Iterator[Protection]:
        """The most binding comes first."""
        own, whole = self.remover.blocks_of(part), []
        if not own:
            own = [each for each in self.remover.blocks if self.remover.pointers.get(each) == part.path]
            whole = [self.surface.files[part.path].text]
        # An introduction is judged with its items, which would take it with them.
        own = [block for block in own if not block.is_frame or block in self.remover.imports]
        above = dict.fromkeys(each for block in own for each in block.above)

        if self.pinned.intersection((*own, *above)) or any(map(_PIN.search, whole)):
            yield Protection(reason="pinned", phrase="it is pinned with `rsi:keep`")
        if refusal := self._refusal(part):
            yield Protection(reason="frozen", phrase=refusal)
        if self.remover.imports.intersection(own):
            yield Protection(reason="import", phrase="it brings in another file")
        targets: list[Block | str] = [part.path, *own]
        if source := next(filter(None, map(self.referrers.get, targets)), None):
            place = source if isinstance(source, str) else f"{source.path}:{source.line}"
            yield Protection(reason="referenced", phrase=f"{place} refers to it")
        if not (part.tokens or part.tokens_on_demand):
            yield Protection(reason="unloaded", phrase=f"{self.surface.host} does not send it to the model")
        yield from self._by_words(own, part.path, *whole)
        if self.coverage and (phrase := self.coverage.gap(part, own)):
            yield Protection(reason="untouched", phrase=phrase)

    def _by_words(self, own: list[Block], *others: str) -> Iterator[Protection]:
        above = {each for block in own for each in block.above} - self.titles
        texts = [*((text, False) for text in others), *((each.text, each.is_tour) for each in own)]
        texts += [(each.text, each.role != "heading" and each.is_tour) for each in above]
        if any(starmap(cues.FORBIDS.found, texts)):
            yield Protection(reason="prohibition", phrase="it may forbid something")
        if any(starmap(cues.GUARDS.found, texts)):
            yield Protection(reason="safety", phrase="it may be a safety rule")
        if (
            any(block.path in self.foreign for block in own)
            or any(cues.is_foreign(text) for text, _ in texts)
            or any(map(cues.is_foreign_file, others))
        ):
            yield Protection(
                reason="language", phrase="it may not be English, so a prohibition could be missed"
            )

    def _refusal(self, part: Part) -> str | None:
        """Why the part's file may not change. The guards are asked once for each file."""
        if part.path not in self._refusals:
            if self._is_linked(part):
                self._refusals[part.path] = "a link gives it another name too"
            elif (lean := self.remover.without([part])) != self.surface:
                self._refusals[part.path] = None
                try:
                    removal.validate(self.surface, lean, self.settings)
                except Invalid as error:
                    first = str(error).removeprefix("- ").partition("\n")[0].partition(". ")[0]
                    self._refusals[part.path] = f"a guard refuses its removal ({first.rstrip('.')})"
        return self._refusals.get(part.path)

    def _is_linked(self, part: Part) -> bool:
        """Whether a change would reach another file of the harness, or leave a link that leads nowhere."""
        surface = self.surface
        own = references.files_of(surface, part.path)
        others = {surface.real(path) for path in surface.files if path not in own}
        top = part.path.removesuffix("/SKILL.md")
        is_link = part.kind == "skill" and any(is_within(link, [top]) for link in surface.links)
        return is_link or not others.isdisjoint(map(surface.real, own))


def _pinned(blocks: list[Block]) -> Iterator[Block]:
    """A pin on a line of its own holds the block after it, and the one before it if it seems to belong there."""
    yield from (block for block in blocks if _PIN.search(block.text))
    for before, after in pairwise(blocks):
        if before.path != after.path:
            continue
        if before.role == "comment" and _PIN.search(before.text):
            yield after
        is_attached = before.role == "heading" or before.lines.stop == after.line
        if is_attached and after.role == "comment" and _PIN.search(after.text):
            yield before
