"""Turning one reply's edits into candidates that can each be adopted alone."""

from pathlib import PurePosixPath

from rsi_core.delta import Append, Edit, Entry
from rsi_core.layout import Component
from rsi_core.replies import Proposal
from rsi_core.sessions.records import Draft
from rsi_core.surface import Surface
from rsi_core.text import one_line


def drafts(proposal: Proposal, surface: Surface) -> list[Draft]:
    """A skill goes together with its scripts. Every other file is a candidate of its own."""
    groups: dict[str, list[Edit]] = {}
    for edit in proposal.edits:
        path = _path(edit, surface)
        in_skill = surface.component(path) in ("skill", "script")
        groups.setdefault("/".join(path.split("/")[:3]) if in_skill else path, []).append(edit)
    return [_draft(place, edits, proposal.notes, surface) for place, edits in groups.items()]


def _path(edit: Edit, surface: Surface) -> str:
    path = edit.path.removeprefix("./")
    return surface.rules if path == "AGENTS.md" else path


def _draft(place: str, edits: list[Edit], notes: str, surface: Surface) -> Draft:
    components = [surface.component(_path(edit, surface)) for edit in edits]
    # A path that is no component's is for the guards to refuse.
    component: Component = "script" if "script" in components else components[0] or "rules"
    if place != surface.rules:
        return Draft(PurePosixPath(place).stem, component, edits, notes)
    marked = [each for edit in edits for each in _marked(edit)]
    title = next(
        (one_line(edit.text.lstrip("#-* "), 60) for edit in marked if isinstance(edit, Entry)), "rules"
    )
    return Draft(title, component, marked, notes)


def _marked(edit: Edit) -> list[Edit]:
    """Generated rules go into the marked section, a line each. A code block stays whole, and so outside."""
    if not isinstance(edit, Append) or "```" in edit.text or not edit.text.strip():
        return [edit]
    return [Entry(line) for line in edit.text.split("\n") if line.strip()]
