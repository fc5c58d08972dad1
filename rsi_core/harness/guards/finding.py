from typing import NamedTuple


class Finding(NamedTuple):
    """Something that a scan of one file objects to."""

    line: int
    # What is wrong and how to fix it.
    problem: str
    # The offending text. It tells a new finding from an inherited one, wherever that has moved.
    evidence: str
