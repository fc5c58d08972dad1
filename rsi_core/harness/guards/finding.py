from typing import NamedTuple


class Finding(NamedTuple):
    """Something that a scan of one file objects to."""

    line: int
    # What is wrong and how to fix it.
    problem: str
    # The offending text. A finding with the same text as an earlier one is not new, even on another line.
    evidence: str
