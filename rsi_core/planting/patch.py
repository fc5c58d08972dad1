"""A planted fault as a task stores it: a few whole lines of one file, and what replaces them."""

import hashlib
import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from rsi_core.errors import UsageError
from rsi_core.faults.fault import Fault
from rsi_core.record import Record
from rsi_core.repositories.snapshot import check_relative

# With this, a suite's file has room for as many planted tasks as it may hold.
MAX_BYTES = 4_000
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def _inside(path: str) -> str:
    try:
        return check_relative(path)
    except UsageError:
        raise ValueError("should be a path inside the project") from None


class Planted(Record):
    model_config = ConfigDict(extra="forbid", strict=True)

    kind: str = ""
    # From the project's folder.
    file: Annotated[str, AfterValidator(_inside)]
    # The lines `old`, which begin at this line, become `new`. Both have LF, whatever the file has.
    line: Annotated[int, Field(ge=1)]
    old: str
    new: str

    @classmethod
    def of(cls, fault: Fault, data: bytes) -> "Planted | None":
        """None if `data` is not the fault's file, or if the lines are too long or no UTF-8."""
        if data[fault.start : fault.end] != fault.before:
            return None
        head = data[data.rfind(b"\n", 0, fault.start) + 1 : fault.start]
        sides = [head + fault.before, head + fault.after]
        if any(side and not side.endswith(b"\n") for side in sides):
            tail = data[fault.end : data.find(b"\n", fault.end) + 1 or len(data)]
            sides = [side + tail for side in sides]
        if sum(map(len, sides)) > MAX_BYTES:
            return None
        try:
            old, new = (side.decode().replace("\r\n", "\n") for side in sides)
        except UnicodeDecodeError:
            return None
        line = data.count(b"\n", 0, fault.start) + 1
        return cls(kind=fault.kind.value, file=fault.path, line=line, old=old, new=new)

    @property
    def fix(self) -> "Planted":
        return self.model_copy(update={"old": self.new, "new": self.old})

    def name(self, function: str) -> str:
        """An id that says nothing of the place, and stays the same when other lines move."""
        digest = hashlib.sha256(ascii((self.file, function, self.old, self.new)).encode())
        return f"fault-{digest.hexdigest()[:10]}"

    def apply(self, data: bytes) -> bytes:
        """Space at the ends of lines does not count, since git and editors change it."""
        lines: list[bytes] = _LINE.findall(data)
        old, start = _LINE.findall(self.old.encode()), self.line - 1
        there = lines[start : start + len(old)]
        if start > len(lines) or [line.rstrip() for line in there] != [line.rstrip() for line in old]:
            raise UsageError(
                f'Line {self.line} of {self.file} is not what the fault has as "old". '
                'Give the task the "ref" that it was made at, or delete it.'
            )
        new, nearby = self.new.encode(), there or lines[:1]
        if nearby and nearby[0].endswith(b"\r\n"):
            new = new.replace(b"\n", b"\r\n")
        return b"".join([*lines[:start], new, *lines[start + len(old) :]])
