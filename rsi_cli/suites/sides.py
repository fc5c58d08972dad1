"""Writing a search's sides into the suite's file, where they travel with each task to other machines."""

import os
from collections.abc import Mapping
from pathlib import Path

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.project.suite_sides import marked
from rsi_cli.runs import submitting
from rsi_core import atomic
from rsi_core.errors import UsageError
from rsi_core.text import count
from rsi_core.trials import suite, wording
from rsi_core.trials.suite import Side
from rsi_core.wire.views import RunView


def submit(request: submitting.Request, file: Path) -> tuple[Client, RunView]:
    """Submit a run that trains on the suite in `file`, and record there the sides that it gets."""
    require_writable(file)
    client, run = submitting.submit(request)
    record(run, file)
    return client, run


def record(run: RunView, file: Path) -> None:
    if found := run["split"]:
        output.progress(wording.split(found))
        chosen: dict[str, Side] = dict.fromkeys(found["held_out"], "held-out")
        chosen.update(dict.fromkeys(found["training"], "training"))
        try:
            _write(file, chosen)
        except (UsageError, OSError) as error:
            # The run is under way and spending, so the command must go on to follow it.
            output.progress(f"warning: only the cluster records the split, since {file} could not. {error}")


def _write(file: Path, chosen: Mapping[str, Side]) -> None:
    if changed := sum(task.split != chosen.get(task.id, task.split) for task in suite.read(file)):
        atomic.write(file.resolve(), marked(file, chosen), durable=True)
        output.progress(
            f"{file} now records the side of {count(changed, 'task')}. Share it, so that the split holds elsewhere."
        )


def require_writable(file: Path) -> None:
    """Raises if the file has a task without a side, and could not record one."""
    if not (ids := [task.id for task in suite.read(file) if task.split is None]):
        return
    if not (os.access(file, os.W_OK) and os.access(file.resolve().parent, os.W_OK)):
        raise UsageError(
            f"A search records its split in {file}, which cannot be written. Use a copy that can."
        )
    marked(file, dict.fromkeys(ids, "training"))
