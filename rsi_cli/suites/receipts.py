"""Keeping track of a run whose tasks are not in the suite yet, so that they outlive the command that began it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.cluster import paths
from rsi_cli.project import git
from rsi_cli.project.location import Project
from rsi_cli.runs import following
from rsi_cli.tools.lock import locked
from rsi_core import atomic
from rsi_core.errors import NotFound
from rsi_core.record import Record
from rsi_core.wire.views import RunView


class Receipt(Record):
    """A subclass adds what its command needs to make tasks of the run's results."""

    run: str
    # Another cluster may have a run with the same number.
    created: str
    # One that its tasks name. Another repository may have been put in the same folder.
    commit: str


R = TypeVar("R", bound=Receipt)


@contextmanager
def collecting(
    here: Project, file: Path, kind: type[R], begin: Callable[[], tuple[Client, RunView, R]]
) -> Iterator[tuple[RunView, R]]:
    """Yields the ended run whose tasks go to the suite `file`: one that was left behind, or else a new one."""
    place = _place(here, file, kind)
    with _alone(place, file):
        if earlier := _left_behind(here, place, kind):
            client, run, receipt = earlier
            output.progress(
                f"note: the tasks of run {run['run']} never reached {file}, so rsi goes on with that run, with "
                "the options that it began with, and begins no new one."
            )
        else:
            client, run, receipt = begin()
            atomic.write(place, receipt.model_dump_json(), private=True, durable=True)
        ended = following.follow_to_end(client, run)
        try:
            yield ended, receipt
        except Exception:
            # The same run would fail the next command too.
            place.unlink()
            raise
        place.unlink()


def is_left_behind(here: Project, file: Path, kind: type[Receipt]) -> bool:
    """It waits for a command that is still following its run."""
    if not (place := _place(here, file, kind)).exists():
        return False
    with _alone(place, file):
        return _left_behind(here, place, kind) is not None


def _alone(place: Path, file: Path) -> AbstractContextManager[int]:
    return locked(place.with_suffix(".lock"), holder_is=f"adding tasks to {file}")


def _left_behind(here: Project, place: Path, kind: type[R]) -> tuple[Client, RunView, R] | None:
    """A run whose command died or lost the cluster before it had added the tasks."""
    try:
        receipt = kind.model_validate_json(place.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    if not (here.in_git and git.commit(here.root, receipt.commit)):
        return None
    client = Client.connect()
    with suppress(NotFound):
        run: RunView = client.get(f"/runs/{receipt.run}")
        if run["created"] == receipt.created and not run["pruned"]:
            return client, run, receipt
    return None


def _place(here: Project, file: Path, kind: type[Receipt]) -> Path:
    whose = ascii((str(here.folder), str(file.resolve()), kind.__name__))
    return paths.subfolder("receipts") / f"{hashlib.sha256(whose.encode()).hexdigest()[:32]}.json"
