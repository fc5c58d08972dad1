"""One fact about a harness that its owner would want to change."""

from typing import Literal, NamedTuple

Kind = Literal["missing-path", "missing-target", "missing-script", "dropped", "hidden", "cut", "duplicate"]


class Finding(NamedTuple):
    path: str
    line: int
    kind: Kind
    # It names no host, so that the same finding of several hosts is one.
    message: str
