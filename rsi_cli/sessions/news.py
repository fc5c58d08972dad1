"""What this user has been told about a checkout, and the news that is waiting. It needs no cluster."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from rsi_cli.cluster.paths import subfolder
from rsi_cli.project.location import Project
from rsi_core import atomic
from rsi_core.wire.views import Mode

_REMEMBERED = 2_000


class Mailbox(BaseModel):
    told: list[str] = []
    waiting: list[str] = []
    # As last heard from the cluster.
    mode: Mode = "review"


@contextmanager
def mailbox(here: Project) -> Iterator[Mailbox]:
    path = subfolder("news") / hashlib.sha256(here.location.encode()).hexdigest()[:32]
    with FileLock(f"{path}.lock"):
        box = Mailbox()
        with suppress(FileNotFoundError, ValidationError):
            box = Mailbox.model_validate_json(path.read_bytes())
        before = box.model_dump_json()
        yield box
        if box.model_dump_json() != before:
            atomic.write(path, box.model_dump_json(), private=True)


def post(here: Project, lines: Mapping[str, str], most: int | None = None) -> None:
    """Each key is announced once. An empty line, or a new one after the first `most`, only marks its key as known."""
    with mailbox(here) as box:
        fresh = {key: line for key, line in lines.items() if key not in box.told}
        box.told = [*box.told, *fresh][-_REMEMBERED:]
        box.waiting += [line for line in fresh.values() if line][:most]


def collect(here: Project) -> list[str]:
    with mailbox(here) as box:
        waiting, box.waiting = box.waiting, []
    return waiting
