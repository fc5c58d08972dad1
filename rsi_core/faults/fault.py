"""One small change that makes working code wrong."""

from enum import StrEnum

from rsi_core.record import Record


class Kind(StrEnum):
    OPERATOR = "operator"
    BOUND = "bound"
    BRANCH = "branch"
    CALL = "call"
    BODY = "body"


class Fault(Record):
    kind: Kind
    path: str
    # The outermost named function around it, after its class or receiver: `Cart.total`.
    function: str
    # The first line that changes, counted from 1.
    line: int
    # The file's bytes `before`, which begin at the offset `start`, become `after`.
    start: int
    before: bytes
    after: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.before)

    def plant(self, data: bytes) -> bytes:
        """`data` is the file in which the fault was found."""
        if data[self.start : self.end] != self.before:
            raise ValueError(f"{self.path} has changed since the fault on line {self.line} was found.")
        return data[: self.start] + self.after + data[self.end :]
