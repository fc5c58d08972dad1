"""A diff in git's format, split into files and numbered lines."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


@dataclass
class File:
    path: str
    lines: list[Line] = field(default_factory=list)
    # What the header says besides the names, such as a new mode.
    remarks: list[str] = field(default_factory=list)

    def tally(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files(diff: str) -> list[File]:
    found: list[File] = []
    old = new = 0
    for line in diff.removesuffix("\n").split("\n") if diff else []:
        if line.startswith("diff --git ") or not found:
            names = line.removeprefix("diff --git ")
            # Both names are the same, and may hold spaces.
            first, second = names[2 : len(names) // 2], names[len(names) // 2 + 3 :]
            found.append(File(first if first == second else names))
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            found[-1].lines.append(Line("hunk", None, None, line))
        elif not found[-1].lines:
            found[-1].remarks += [] if line.startswith(("--- ", "+++ ", "index ")) else [line]
        elif kind := _KINDS.get(line[:1]):
            before, after = kind != "added", kind != "removed"
            found[-1].lines.append(Line(kind, old if before else None, new if after else None, line[1:]))
            old, new = old + before, new + after
        else:
            found[-1].lines.append(Line("hunk", None, None, line))
    return found
