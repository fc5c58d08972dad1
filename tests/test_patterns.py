"""Regular expressions must match alike on every Python that rsi supports."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_group_that_repeats_possessively_ends_with_an_alternative_that_fails():
    """Before Python 3.11.5, such a group keeps the text that its last, failed round has read. `|(?!)` gives it back."""
    unguarded = re.compile(r"(?<!\|\(\?!\))(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert unguarded.search("(?:ab)*+")
    assert not unguarded.search("(?:ab|(?!))*+")

    files = list(ROOT.glob("rsi_*/**/*.py"))

    assert files
    assert [file for file in files if unguarded.search(file.read_text())] == []
