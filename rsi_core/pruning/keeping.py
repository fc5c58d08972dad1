"""Keeping, at the gate, some of the parts that a candidate cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsi_core.errors import UsageError
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Change, Surface
from rsi_core.pruning import references
from rsi_core.pruning.removal import Remover
from rsi_core.wire.requests import Place

_LISTED = 12


@dataclass(frozen=True)
class Kept:
    parts: list[Part]
    # What is left of the candidate's changes.
    changes: list[Change]


def keep(base: Surface, cut: Sequence[Part], places: Sequence[Place]) -> Kept:
    """A place that names no cut part is refused: a slip of the finger must not cut the part that was meant."""
    remover, kept = Remover(base), set[Part]()
    for place in places:
        if not (named := list(_named(remover, cut, place))):
            listed = ", ".join(shown(f"{part.path}:{part.line}") for part in cut[:_LISTED])
            raise UsageError(
                f"{shown(str(place))} is in no part that this candidate cuts. It cuts {listed}"
                f"{' and more' if cut[_LISTED:] else ''}. Lines count as they did when the run began."
            )
        kept.update(named)
    lean = remover.without(part for part in cut if part not in kept)
    return Kept([part for part in cut if part in kept], base.changes_to(lean))


def _named(remover: Remover, cut: Sequence[Part], place: Place) -> Iterator[Part]:
    """The part that has this line. A line that only goes along with other parts stands for those."""
    surface = remover.surface

    def is_meant(path: str) -> bool:
        # A diff names a linked file by its target.
        return place.path in (path, surface.real(path))

    for part in cut:
        if part.kind in ("skill", "subagent") and any(map(is_meant, references.files_of(surface, part.path))):
            yield part
    block = next((each for each in remover.blocks if is_meant(each.path) and place.line in each.lines), None)
    if block is None:
        return
    owners = [part for part in cut if block in remover.blocks_of(part)]
    yield from owners
    if (not owners or block.role == "introduction") and block in remover.going(cut):
        target = remover.pointers.get(block, block)
        body = set(remover.body(target))
        yield from (part for part in cut if part.path in body or body.intersection(remover.blocks_of(part)))
