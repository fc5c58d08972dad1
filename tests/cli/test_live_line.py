"""The line of progress that is redrawn below the lines that stay."""

import io
import re
import sys

from rsi_cli.terminal import LiveLine


class Screen(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        """What is left once the cursor has moved and erased."""
        rows, at = [""], 0
        for piece in re.split(r"(\x1b\[[\d;?]*[a-zA-Z]|[\r\n])", self.getvalue()):
            if piece == "\n":
                at += 1
                rows += [""] * (at + 1 - len(rows))
            elif piece == "\x1b[1A":
                at -= 1
            elif piece == "\x1b[2K":
                rows[at] = ""
            elif not piece.startswith(("\x1b", "\r")):
                rows[at] += piece
        return [row for row in rows if row]


def test_a_status_that_wraps_leaves_nothing_behind_and_erases_no_line(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    said = [f"step {number} is done" for number in range(3000)]

    with LiveLine() as live:
        for number, line in enumerate(said):
            live.update("working " * (4 + number % 12))
            live.say(line)

    assert "working" in screen.getvalue()
    assert screen.lines() == said
