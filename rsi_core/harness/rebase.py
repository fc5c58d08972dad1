"""Applying or undoing changes on files that have been edited since the changes were made.

Git calls two appends to one file a conflict. So the text that a change appends is added and removed as an exact
block, as is each line of the marked section, and only the rest is merged three ways.
"""

import difflib
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import partial

from rsi_core.errors import Conflict
from rsi_core.harness import host_settings, section
from rsi_core.harness.surface import Change, File, Surface

# (current, base, other) -> the merged bytes, or None if they conflict.
Merge = Callable[[bytes, bytes, bytes], bytes | None]


class FileConflict(Conflict):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} has been edited where this change touches it")
        self.path = path


def redo(changes: Iterable[Change], current: Surface, merge: Merge) -> list[Change]:
    """The changes that apply `changes` to `current`. Empty if they are there already."""
    return _carry(changes, current, merge, undoing=False)


def undo(changes: Iterable[Change], current: Surface, merge: Merge) -> list[Change]:
    """The changes that remove `changes` from `current`, keeping later edits. Empty if they are gone."""
    return _carry(changes, current, merge, undoing=True)


def _carry(changes: Iterable[Change], current: Surface, merge: Merge, undoing: bool) -> list[Change]:
    carried = []
    for change in changes:
        is_root = change.path in (*current.layout.rules_names, current.rules)
        is_rules = is_root or bool(current.layout.nested_folder(change.path))
        # The rules may have been renamed since, as from CLAUDE.md to AGENTS.md.
        renamed = is_root and change.path not in current.files and current.rules in current.files
        path = current.rules if renamed else change.path
        now, real = current.files.get(path), current.real(path)
        if real is None or real.startswith("../"):
            raise Conflict(f"{path} is a link that leaves the project, so it cannot be written")
        moved = change.model_copy(update={"path": path})
        if (wanted := _carry_file(moved, now, merge, undoing, is_rules)) != now:
            if now and host_settings.is_partial(now.data):
                raise Conflict(
                    f"{path} now has settings that may be secret, so it can be changed only by hand"
                )
            carried.append(Change(path=path, real=real, before=now, after=wanted))
    return carried


def _carry_file(change: Change, now: File | None, merge: Merge, undoing: bool, is_rules: bool) -> File | None:
    old, new = (change.after, change.before) if undoing else (change.before, change.after)
    if now in (old, new):
        return new
    if now is None:
        raise FileConflict(change.path)

    before, after = (
        _with_line_ends_of(now.data, file.data if file else b"") for file in (change.before, change.after)
    )
    source, target = (after, before) if undoing else (before, after)
    data: bytes | None
    if now.data == source:
        data = target
    elif change.after is None or (change.before is None and not is_rules):
        # The change creates or deletes the whole file, so any other content there is someone else's work.
        data = target if new and now.data == target else None
    else:
        data = _carry_text(now.data, before, after, merge, undoing)
    if data is None:
        raise FileConflict(change.path)
    if not data and (new is None or new.data):
        return None
    mode_changes = old and new and old.executable != new.executable
    return File(data=data, executable=new.executable if new and mode_changes else now.executable)


def _carry_text(now: bytes, before: bytes, after: bytes, merge: Merge, undoing: bool) -> bytes | None:
    """The marked section is merged line by line, and the text around it separately."""
    here, old, new = map(section.split, (now, before, after))
    rest: bytes | None = here.rest
    if old.rest != new.rest:
        rest = (_revert if undoing else _apply)(here.rest, old.rest, new.rest, partial(_merge_body, merge))
    source, target = (new, old) if undoing else (old, new)
    lines = section.carry(here.lines, source.lines, target.lines)
    return None if rest is None else here.rejoined(rest, lines)


def _merge_body(merge: Merge, now: bytes, base: bytes, other: bytes) -> bytes | None:
    """Git reports a conflict if one side edits the last line and the other appends. Then only the body is merged."""
    if (merged := merge(now, base, other)) is not None:
        return merged
    body, later = _split(base, now)
    merged = merge(body, base, other) if later else None
    return None if merged is None else _appended(merged, later)


def _appended(data: bytes, block: bytes) -> bytes:
    if _ends_in_mid_line(data) and not block.startswith((b"\n", b"\r\n")):
        data += b"\r\n" if b"\r\n" in block else b"\n"
    return data + block


def _apply(now: bytes, before: bytes, after: bytes, merge: Merge) -> bytes | None:
    body, block = _split(before, after)
    merged = now if body == before else merge(now, before, body)
    if merged is None or not block or _find(merged, body, block) >= 0:
        return merged
    return _appended(merged, block)


def _revert(now: bytes, before: bytes, after: bytes, merge: Merge) -> bytes | None:
    body, block = _split(before, after)
    if (at := _find(now, body, block)) < 0:
        return merge(now, after, before)
    head, tail = now[:at], now[at + len(block) :]
    if _ends_in_mid_line(head) and tail and not tail.startswith((b"\n", b"\r\n")):
        head += b"\r\n" if b"\r\n" in block else b"\n"
    return head + tail if body == before else merge(head + tail, body, before)


def _find(data: bytes, body: bytes, block: bytes) -> int:
    """Where `block` is in `data`, not counting the copies that `body` had by itself. -1 if it is not."""
    line_start = b"" if block.startswith((b"\n", b"\r\n")) else b"(?:^|(?<=^%b))" % BOM_UTF8
    copies = re.compile(line_start + re.escape(block), re.MULTILINE)
    found = [copy.start() for copy in copies.finditer(data)]
    return found[-1] if block.strip() and len(found) > len(copies.findall(body)) else -1


def _ends_in_mid_line(data: bytes) -> bool:
    return data not in (b"", BOM_UTF8) and not data.endswith(b"\n")


def _split(before: bytes, after: bytes) -> tuple[bytes, bytes]:
    """`after` as its edited body and the block of whole lines that was appended to that."""
    if before == BOM_UTF8 and after.startswith(before):
        return before, after.removeprefix(before)
    lines = after.splitlines(keepends=True)
    old, new = before.splitlines(), after.splitlines()
    if new[: len(old)] == old:
        start = len(old)
    else:
        tag, _, _, start, _ = difflib.SequenceMatcher(None, old, new).get_opcodes()[-1]
        if tag != "insert":
            return after, b""
    body = b"".join(lines[:start])
    if not before.endswith(b"\n"):
        body = body.removesuffix(b"\n").removesuffix(b"\r")
    return body, after[len(body) :]


def _with_line_ends_of(model: bytes, data: bytes) -> bytes:
    """`data` with the line ends of `model`, since git may have converted them in a commit."""
    lines, crlf = model.count(b"\n"), model.count(b"\r\n")
    if not lines or 0 < crlf < lines:
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n" if crlf else b"\n")
