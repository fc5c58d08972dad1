"""Turning one reply's edits into candidates that can each be adopted alone."""

from pathlib import PurePosixPath

from rsi_core.evidence.sessions.records import Draft
from rsi_core.harness import section
from rsi_core.harness.delta import Append, Edit, Entry, path_in
from rsi_core.harness.layout import Component
from rsi_core.harness.sharing import placing
from rsi_core.harness.surface import Surface
from rsi_core.missions.replies import Proposal, parse_proposal
from rsi_core.text import one_line


def drafts(proposal: Proposal, surface: Surface, *, generated: bool = True) -> list[Draft]:
    """A skill and its scripts make one candidate, as do an extension's files. Any other file makes its own.

    Edits that a person wrote are not `generated`, and stay exactly as they are.
    """
    groups: dict[str, list[Edit]] = {}
    for edit in placing.moved(proposal.edits, surface):
        path = path_in(surface, edit.path)
        marked = _marked(edit) if generated and path == surface.rules else [edit]
        groups.setdefault(_place(path, surface), []).extend(marked)
    return [_draft(place, edits, proposal.notes, surface) for place, edits in groups.items() if edits]


def _place(path: str, surface: Surface) -> str:
    """The folder of the skill or the extension that a file belongs to, or else the file itself."""
    component = surface.component(path)
    for top in surface.layout.tops(component) if component else ():
        if path.startswith(f"{top}/"):
            return f"{top}/{path.removeprefix(f'{top}/').partition('/')[0]}"
    return path


def written(text: str, surface: Surface) -> list[Draft]:
    return drafts(parse_proposal(text, len(text)), surface, generated=False)


def _draft(place: str, edits: list[Edit], notes: str, surface: Surface) -> Draft:
    components = [surface.component(path_in(surface, edit.path)) for edit in edits]
    # The guards will refuse a path that belongs to no component.
    component: Component = "script" if "script" in components else components[0] or "rules"
    if place != surface.rules:
        return Draft(place if component == "nested" else PurePosixPath(place).stem, component, edits, notes)
    added = (edit.text for edit in edits if isinstance(edit, Entry | Append))
    lines = (line.lstrip("#-* ") for text in added for line in text.split("\n"))
    return Draft(one_line(next(filter(None, lines), "rules"), 60), component, edits, notes)


def _marked(edit: Edit) -> list[Edit]:
    """Generated rules go into the marked section, one per line. Text with a code block is appended whole."""
    if not isinstance(edit, Append) or "```" in edit.text or not edit.text.strip():
        return [edit]
    # A model that has seen the section's marks may write them itself.
    return [Entry(line) for line in edit.text.split("\n") if line.strip() not in ("", *section.MARKS)]
