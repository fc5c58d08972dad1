"""Showing and comparing changes."""

import difflib
import hashlib
import itertools
import json
import re
import statistics
import zlib
from collections.abc import Iterable, Mapping, Sequence

from pydantic import TypeAdapter

from rsi_core.harness import section
from rsi_core.harness.surface import Change, File, Surface
from rsi_core.text.words import words
from rsi_core.wire.views import FileHashes

CHANGES = TypeAdapter(list[Change])
_KEPT_WORDS = 500


def unified(changes: Iterable[Change]) -> str:
    """A diff in git's format, under each file's real path."""
    return "".join(map(_one_file, changes))


def _one_file(change: Change) -> str:
    before, after, path = change.before, change.after, change.real
    out = [f"diff --git a/{path} b/{path}\n"]
    if before and after and before.executable != after.executable:
        out.append(f"old mode {before.git_mode}\nnew mode {after.git_mode}\n")
    elif after and not before:
        out.append(f"new file mode {after.git_mode}\n")
    elif before and not after:
        out.append(f"deleted file mode {before.git_mode}\n")
    if any(file and file.binary for file in (before, after)):
        return "".join([*out, "Binary files differ\n"])
    names = f"a/{path}" if before else "/dev/null", f"b/{path}" if after else "/dev/null"
    for line in difflib.unified_diff(_lines(before), _lines(after), *names):
        out.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(out)


def without_context(diff: str) -> str:
    """The same for diffs that add and remove the same lines in the same files, wherever in them."""
    return "\n".join(line for line in diff.split("\n") if not line.startswith((" ", "@@")))


def _lines(file: File | None) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", file.text) if file else []


def hashes(changes: Iterable[Change]) -> list[FileHashes]:
    return [
        FileHashes(
            path=change.path,
            real=change.real,
            before=change.before.sha if change.before else None,
            after=change.after.sha if change.after else None,
        )
        for change in changes
    ]


def digest(files: Sequence[FileHashes]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]


def added_lines(change: Change) -> list[str]:
    added = set(_lines(change.after)) - set(_lines(change.before))
    return sorted({line.strip() for line in added} - {"", *section.MARKS})


def fingerprint(changes: Iterable[Change]) -> str:
    """The same for changes that add and remove the same lines, wherever in a file. Empty if they have none."""
    moved = [(each.path, added_lines(each), added_lines(each.inverse())) for each in changes]
    own = [each for each in moved if each[1] or each[2]]
    return hashlib.sha256(json.dumps(own).encode()).hexdigest()[:16] if own else ""


def signs(changes: Iterable[Change]) -> dict[str, str]:
    """The longest line that was added to each file. `holds` looks for these lines to recognise the change."""
    return {change.path: max(lines, key=len)[:500] for change in changes if (lines := added_lines(change))}


def holds(surface: Surface, its_signs: Mapping[str, str]) -> bool:
    """Whether a surface contains the change that has these `signs`."""
    return all(path in surface.files and line in surface.files[path].text for path, line in its_signs.items())


def added_words(changes: Iterable[Change]) -> list[int]:
    added = (set(_lines(change.after)) - set(_lines(change.before)) for change in changes)
    found = words("\n".join(itertools.chain.from_iterable(added)))
    return sorted(zlib.crc32(word.encode()) for word in found)[:_KEPT_WORDS]


def diversity(proposals: Sequence[Sequence[int]]) -> float | None:
    """The mean Jaccard distance between the words that proposals added: 0 if all agree, 1 if none do."""
    pairs = itertools.combinations([set(added) for added in proposals if added], 2)
    distances = [1 - len(a & b) / len(a | b) for a, b in pairs]
    return round(statistics.mean(distances), 3) if distances else None
