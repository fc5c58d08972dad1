"""Making edits that were written for one project and host in the files of another."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rsi_core.errors import Conflict, Invalid, Refused
from rsi_core.harness import delta
from rsi_core.harness.delta import Append, Delete, Edit, Entry, Replace, Write
from rsi_core.harness.layout import Component, Layout, is_within
from rsi_core.harness.surface import Surface

# In an edit, this name stands for whichever rules file a project has.
RULES = "AGENTS.md"


def port(edits: Sequence[Edit], surface: Surface, layouts: Sequence[Layout]) -> Surface:
    """The surface with those of the edits that it lacks. Their paths may be those of any of the `layouts`."""
    so_far, lacking = surface, []
    moves = dict(filter(None, (_move(edit.path, surface, layouts) for edit in edits)))
    for written in edits:
        edit = _placed(written, so_far, moves, layouts)
        if _is_made(edit, so_far):
            continue
        if isinstance(edit, Write) and edit.path in so_far.files:
            raise Conflict(f"It has its own {edit.path}, which the change would overwrite.")
        try:
            so_far = delta.apply(so_far, [edit])
        except Invalid as error:
            raise Conflict(f"The change does not fit its files: {error}") from None
        lacking.append(edit)
    return delta.apply(surface, lacking)


def is_rules(path: str, layouts: Iterable[Layout]) -> bool:
    return any(path in layout.rules_names for layout in layouts)


def _placed(edit: Edit, surface: Surface, moves: dict[str, str], layouts: Sequence[Layout]) -> Edit:
    def renamed(text: str) -> str:
        # A skill names its scripts by their paths, and a rule may name the skill by its path.
        for old, new in moves.items():
            text = text.replace(old, new)
        return text

    match edit:
        case Replace():
            edit = replace(edit, old=renamed(edit.old), new=renamed(edit.new))
        case Append() | Write() | Entry():
            edit = replace(edit, text=renamed(edit.text))
    if not is_rules(edit.path, layouts):
        return replace(edit, path=renamed(edit.path))
    if isinstance(edit, Replace):
        # The text may be in any of the files that the host reads as rules.
        holders = (path for path in surface.always_on() if edit.old in surface.files[path].text)
        return replace(edit, path=next(holders, surface.rules))
    return replace(edit, path=surface.rules)


def _move(path: str, surface: Surface, layouts: Sequence[Layout]) -> tuple[str, str] | None:
    """The file, or the skill's or extension's folder, that a path names, and where this host keeps that."""
    if is_rules(path, layouts) or path in surface.files:
        return None
    for layout in layouts:
        if folder := layout.nested_folder(path):
            return (path, f"{folder}/{surface.nested_name}") if surface.layout.nested_names else None
        if component := layout.component(path, RULES):
            return _move_part(path, component, layout, surface)
    return None


def _move_part(path: str, component: Component, source: Layout, surface: Surface) -> tuple[str, str]:
    top, tops = (
        next(top for top in source.tops(component) if is_within(path, [top])),
        surface.layout.tops(component),
    )
    if path == top:
        unit, inside = path, ""
        places = [posixpath.join(surface.layout.folder, posixpath.basename(path))]
    else:
        name, slash, inside = path.removeprefix(f"{top}/").partition("/")
        unit, places = f"{top}/{name}{slash}", [f"{each}/{name}{slash}" for each in tops]
    fitting = [place for place in places if surface.component(place + inside) == component]
    if not fitting:
        raise Refused(f"Its host, {surface.host}, has no place for {path}.")
    present = (place for place in fitting if any(each.startswith(place) for each in surface.files))
    return unit, next(present, fitting[0])


def _is_made(edit: Edit, surface: Surface) -> bool:
    paths = surface.always_on() if edit.path == surface.rules else [edit.path]
    texts = [surface.files[path].text for path in paths if path in surface.files]
    match edit:
        case Delete():
            return edit.path not in surface.files
        case Write():
            return _lines(edit.text) in map(_lines, texts)
        case Replace():
            # Either text may hold the other.
            rests = (text.replace(edit.new, "") if edit.old in edit.new else text for text in texts)
            has_new = not edit.new.strip() or any(edit.new in text for text in texts)
            return has_new and not any(edit.old in rest for rest in rests)
    return any(_lines(edit.text) in _lines(text) for text in texts)


def _lines(text: str) -> str:
    """Without blank lines and trailing blanks, and framed so that only whole lines match."""
    return "".join(f"\n{line.rstrip()}" for line in text.split("\n") if line.strip()) + "\n"
