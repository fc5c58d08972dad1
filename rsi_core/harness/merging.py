"""Applying any set of a search's edits to its base, though each was written on top of some other set."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial

from rsi_core.errors import Conflict, Invalid
from rsi_core.harness import guards, rebase, section
from rsi_core.harness.surface import Change, File, Surface
from rsi_core.settings.schema import Settings


def combined(base: Surface, edits: Iterable[Sequence[Change]], settings: Settings) -> Surface:
    """Each edit is its changes to the surface that its editor was given. Give them in the order of their making.

    Raises Conflict if two rewrite the same text, if one builds on another that is missing, or if the guards refuse
    their sum, as they do when it is over a budget.
    """
    surface = base
    for changes in edits:
        for change in changes:
            surface = _with(surface, change, base)
    try:
        guards.validate(base, surface, settings, "")
    except Invalid as error:
        raise Conflict(f"The edits are refused together: {error}") from None
    return surface


def _with(surface: Surface, change: Change, base: Surface) -> Surface:
    path, original = change.path, base.files.get(change.path)
    is_rules = path == base.rules or bool(base.layout.nested_folder(path))
    # Rules can be added to a file that a missing edit has made.
    is_new = is_rules and original is None and path not in surface.files and bool(change.before)
    start = (
        surface.model_copy(update={"files": surface.files | {path: File(data=b"")}}) if is_new else surface
    )
    known = frozenset(_bare(original.data) if original else ())
    # Only prose still works when its lines are mixed.
    merge = partial(_merge_lines, known) if path.endswith((".md", ".mdc")) else lambda *_: None
    try:
        result = start.apply(rebase.redo([change], start, merge))
    except rebase.FileConflict:
        raise Conflict(
            f"An edit changes text in {path} that another has changed too, or that only a missing one adds."
        ) from None
    if not is_new or path not in result.files:
        return result
    data = result.files[path].data.lstrip(b"\r\n")
    return surface.apply([change.model_copy(update={"after": File(data=data) if data else None})])


def _bare(data: bytes) -> list[bytes]:
    return data.removeprefix(BOM_UTF8).splitlines()


def _merge_lines(original: frozenset[bytes], now: bytes, before: bytes, after: bytes) -> bytes | None:
    """Unlike git, this accepts changes to neighbouring lines, and additions at the same place.

    `original` has the lines of the search's base.
    """
    here, old, new = map(_bare, (now, before, after))
    # For each line of `before`, where it is in `now`, and whether it has given way to other text.
    places: dict[int, int] = {}
    rewritten: set[int] = set()
    for tag, first, last, start, _ in SequenceMatcher(None, old, here, autojunk=False).get_opcodes():
        if tag == "equal":
            places |= {number: start + number - first for number in range(first, last)}
        elif tag == "replace":
            rewritten |= {number for number in range(first, last) if old[number] in original}
    lines = now.removeprefix(BOM_UTF8).splitlines(keepends=True)
    line_end = section.line_end(now or after)
    # What stands before the first line, and in place of each line.
    slots = [[], *([line] for line in lines)]
    for tag, first, last, start, stop in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        added = new[start:stop]
        missing = {number for number in range(first, last) if number not in places and old[number].strip()}
        if missing and (any(map(bytes.strip, added)) or missing & rewritten):
            return None
        for number in places.keys() & range(first, last):
            del slots[places[number] + 1][0]
        previous = max((place for number, place in places.items() if number < last), default=-1)
        slots[previous + 1] += [line + line_end for line in added]
    *body, end = [line for slot in slots for line in slot] or [b""]
    whole = b"".join(line if line.endswith(b"\n") else line + line_end for line in body) + end
    return BOM_UTF8 + whole if now.startswith(BOM_UTF8) else whole
