"""What needs a terminal: questions, and a line of progress that is redrawn in place."""

import sys
import threading
from collections.abc import Collection
from typing import Self

import click

from rsi_cli import output
from rsi_core.text import inert

_REDRAW_SECONDS = 0.08


def is_present() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool | None:
    """None if the user answers with Ctrl-C or Ctrl-D."""
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        output.progress("")
        return None


def confirm_or_choose(question: str, choices: Collection[str]) -> bool | str | None:
    """Like `confirm`, but the answer may also be one of the choices."""
    while True:
        try:
            typed: str = click.prompt(f"{question} [y/N]", default="n", show_default=False, err=True).strip()
        except click.Abort:
            output.progress("")
            return None
        if typed in choices:
            return typed
        if typed.lower() in ("y", "yes", "n", "no", ""):
            return typed.lower().startswith("y")
        output.progress(f"Answer y or n, or one of these: {', '.join(choices)}")


class LiveLine:
    """A spinner and a status below the lines on stderr. It shows nothing unless stderr is a terminal."""

    def __init__(self) -> None:
        self.status = None
        # Rich's own thread can redraw while a line is being printed, and a status that wraps then erases wrong rows.
        self._drawing, self._ended = threading.Lock(), threading.Event()
        if sys.stderr.isatty():
            from rich.console import Console  # Slow to import.
            from rich.live import Live
            from rich.spinner import Spinner

            self._spinner = Spinner("dots", style="status.spinner")
            self.status = Live(
                self._spinner, console=Console(stderr=True), auto_refresh=False, transient=True
            )

    def __enter__(self) -> Self:
        if self.status:
            self.status.start()
            self._ended = threading.Event()
            threading.Thread(target=self._redraw, args=[self._ended], daemon=True).start()
        return self

    def __exit__(self, *_error: object) -> None:
        if self.status:
            self._ended.set()
            with self._drawing:
                self.status.stop()

    def _redraw(self, ended: threading.Event) -> None:
        while self.status and not ended.wait(_REDRAW_SECONDS):
            with self._drawing:
                if not ended.is_set():
                    self.status.refresh()

    def update(self, text: str) -> None:
        if self.status:
            from rich.text import Text

            self._spinner.update(text=Text(inert(text)))

    def say(self, line: str) -> None:
        """Print a line that stays, above the status."""
        if self.status:
            with self._drawing:
                self.status.console.out(inert(line), highlight=False)
        else:
            output.progress(line)
