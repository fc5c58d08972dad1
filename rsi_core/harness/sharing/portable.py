"""A change for many projects, as edits in one canonical form. The hash of that form identifies the change."""

import difflib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from typing import Literal

from pydantic import TypeAdapter

from rsi_core.errors import Refused
from rsi_core.harness import section
from rsi_core.harness.delta import Append, Delete, Edit, Entry, Replace, Write
from rsi_core.harness.layout import Layout
from rsi_core.harness.sharing.porting import RULES, is_rules
from rsi_core.harness.surface import Change, File
from rsi_core.text import one_line

_Stored = (
    tuple[Literal["Append", "Write", "Entry"], str, str]
    | tuple[Literal["Replace"], str, str, str]
    | tuple[Literal["Delete"], str]
)
_STORED = TypeAdapter(list[_Stored])
_KINDS: dict[str, type[Edit]] = {kind.__name__: kind for kind in (Append, Delete, Entry, Replace, Write)}


def dump(edits: Iterable[Edit], layouts: Sequence[Layout]) -> bytes:
    """The name of the rules file and the blank lines around a text make no difference to the bytes."""

    def canonical(edit: Edit) -> Edit:
        path = edit.path.removeprefix("./")
        edit = replace(edit, path=RULES if is_rules(path, layouts) else path)
        return (
            replace(edit, text=edit.text.rstrip().strip("\n")) if isinstance(edit, Append | Write) else edit
        )

    return json.dumps([(type(edit).__name__, *astuple(canonical(edit))) for edit in edits]).encode()


def load(data: bytes) -> list[Edit]:
    return [_KINDS[kind](*fields) for kind, *fields in _STORED.validate_json(data)]


def title(edits: Sequence[Edit], layouts: Sequence[Layout]) -> str:
    """The first line that it adds to the rules, or else the file that it changes first."""
    first = edits[0]
    if is_rules(first.path.removeprefix("./"), layouts) and not isinstance(first, Delete):
        lines = (first.new if isinstance(first, Replace) else first.text).split("\n")
        if line := next(filter(None, (each.lstrip("#-* ") for each in lines)), None):
            return one_line(line, 72)
    verb = {Write: "Add", Delete: "Remove"}.get(type(first), "Edit")
    return one_line(f"{verb} {first.path}", 72)


def of_changes(changes: Sequence[Change], layouts: Sequence[Layout]) -> list[Edit]:
    """Edits that make an adoption's changes in other files than those that it was made on."""
    created = [change.path for change in changes if not (change.before or is_rules(change.path, layouts))]
    edits: list[Edit] = []
    for change in changes:
        path, before, after = change.path, change.before, change.after
        if after is None:
            edits.append(Delete(path))
        elif after.binary or (before and before.binary):
            raise Refused(f"It changes the binary file {path}, which cannot be applied elsewhere.")
        elif is_rules(path, layouts) or any(layout.nested_folder(path) for layout in layouts):
            edits += _of_rules(path, before or File(data=b""), after, created)
        elif before is None:
            edits.append(Write(path, after.text))
        else:
            edits += _of_text(path, before.text, after.text, anchored=True)
    return edits


def _of_rules(path: str, before: File, after: File, created: Sequence[str]) -> Iterator[Edit]:
    old, new = (section.split(file.text.encode()) for file in (before, after))
    yield from _of_text(path, old.rest.decode(), new.rest.decode(), anchored=False)
    yield from (Replace(path, f"{line.decode()}\n", "") for line in old.lines if line not in new.lines)
    added = (line.decode() for line in new.lines if line.strip() and line not in old.lines)
    # Each project gets its own line that points to a new file.
    yield from (Entry(line, path) for line in added if not any(name in line for name in created))


def _of_text(path: str, before: str, after: str, *, anchored: bool) -> Iterator[Edit]:
    """Unless they are `anchored`, new lines go at the end, since another project's rules lack their neighbours."""
    old, new = before.splitlines(), after.splitlines()
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        taken, put = old[start:end], new[first:last]
        if tag == "equal" or not (anchored or "".join(taken + put).strip()):
            continue
        is_new_paragraph = end == len(old) and put[:1] == [""] and any(put)
        if not "".join(taken).strip() and (is_new_paragraph or not anchored):
            yield Append(path, "\n".join(put))
        else:
            # Each edit sees the result of those before it.
            yield _replacement(path, new[:first] + old[start:], first, first + len(taken), put)


def _replacement(path: str, lines: list[str], start: int, end: int, put: list[str]) -> Replace:
    """It takes in the lines around those from `start` to `end`, until the text to replace occurs once."""
    whole = "\n".join(lines)
    while not (taken := "\n".join(lines[start:end])).strip() or whole.count(taken) > 1:
        if start:
            start, put = start - 1, [lines[start - 1], *put]
        elif end < len(lines):
            end, put = end + 1, [*put, lines[end]]
        else:
            break
    if put:
        return Replace(path, taken, "\n".join(put))
    # A line goes with one of its line ends, and the last line may lack its own.
    return Replace(path, f"{taken}\n" if end < len(lines) else f"\n{taken}" if start else taken, "")
