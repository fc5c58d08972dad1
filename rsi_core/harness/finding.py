"""One fact about a harness that its owner would want to change."""

from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from rsi_core.harness.layout import HostName

Kind = Literal["missing-path", "missing-target", "missing-script", "dropped", "hidden", "cut", "duplicate"]


class Finding(NamedTuple):
    path: str
    line: int
    kind: Kind
    # It names no host, so that the same finding of several hosts is one.
    message: str


class FindingView(TypedDict):
    kind: str
    # The file that holds the bytes.
    path: str
    line: int
    message: str
    # The hosts that it is true of.
    hosts: list[HostName]
