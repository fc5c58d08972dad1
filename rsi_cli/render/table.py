"""Plain columns, which read the same in a terminal, a pipe and a log."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import click

from rsi_cli.output import paint, say
from rsi_core.text import inert

_COLOURS = {
    **dict.fromkeys(("passed", "adopted", "delivered", "live", "ok", "sound", "clean"), "green"),
    **dict.fromkeys(("failed", "errored", "abandoned"), "red"),
    **dict.fromkeys(
        ("pending", "warning", "flagged", "stopped", "aborted", "aborted_budget", "aborted_timeout"), "yellow"
    ),
}


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else not unicodedata.combining(char) for char in text
    )


def show_list(rows: Iterable[Sequence[object]], header: Sequence[str], *, empty: str) -> None:
    """A table, or the sentence `empty` if it has no rows."""
    if rows := list(rows):
        show_table(rows, header)
    else:
        say(empty)


def show_section(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """A table after a blank line, or nothing if it has no rows."""
    if rows := list(rows):
        say()
        show_table(rows, header)


def show_table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), err: bool = False) -> None:
    """A cell of the last column may have several lines."""
    lines = [[inert(str(cell)) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(_width, column)) + 2 for column in zip(*lines, strict=True)][:-1]
    for number, (*cells, last) in enumerate(lines):
        bold = bool(header) and number == 0
        padded = (
            paint(cell, _COLOURS.get(cell), bold) + " " * (width - _width(cell))
            for cell, width in zip(cells, widths, strict=True)
        )
        ending = paint(re.sub(r"\n(?=.)", "\n" + " " * sum(widths), last), _COLOURS.get(last), bold)
        click.echo(("".join(padded) + ending).rstrip(), err=err)
