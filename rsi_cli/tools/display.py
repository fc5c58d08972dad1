"""Showing that a download is under way."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from rsi_cli import output


@contextmanager
def fetching(title: str) -> Iterator[Callable[[int, int], None]]:
    """One line and, on a terminal, a bar. Yields a function that takes the work done and the work in all."""
    output.progress(f"Fetching {title} (only this once)…")
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
