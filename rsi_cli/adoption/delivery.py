"""Delivering an issued adoption into the user's checkout: all of its files, or none."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rsi_cli import output
from rsi_cli.adoption import working_tree
from rsi_cli.api.client import Client
from rsi_cli.extension import events
from rsi_cli.project.location import Project
from rsi_core.errors import Conflict, Refused
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Change
from rsi_core.wire.views import AdoptionView, Remembered, Unfinished, Waiting


def waiting(client: Client, project: Project) -> list[Waiting]:
    """What is approved for this checkout and not delivered, oldest first."""
    found: Unfinished = client.get("/adoptions/unfinished", checkout=project.location)
    return found["waiting"]


def deliver(client: Client, project: Project, number: str) -> AdoptionView:
    """Safe to repeat: a file that already holds its new bytes is left alone."""
    with checkout_lock(project):
        adoption: AdoptionView = client.get(f"/adoptions/{number}")
        if adoption["state"] == "abandoned":
            raise Conflict(
                f"Another command gave up adoption {number}, so nothing was written. {_way_out(adoption)}"
            )
        if adoption["state"] == "withdrawn":
            raise Refused(f"The approval of adoption {number} was withdrawn, so nothing was written.")
        return _deliver(client, project, adoption) if adoption["state"] == "issued" else adoption


def _way_out(adoption: AdoptionView) -> str:
    undone = adoption["reverts"]
    command = f"rsi revert {undone}" if undone else f"rsi adopt {adoption['label']} --run {adoption['run']}"
    return f"`{command}` reviews the files as they are now."


def restore(client: Client, project: Project, number: str) -> None:
    """Take back what an interrupted delivery wrote. The caller holds `checkout_lock`."""
    changes = _changes(client, number)
    working_tree.restore(project, changes, _begin(client, project, number, changes))
    events.written()


@contextmanager
def checkout_lock(project: Project) -> Iterator[None]:
    """Without this, a second command would take a running delivery for an interrupted one. It creates no file."""
    descriptor = os.open(project.folder, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder.
        with suppress(OSError):
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                output.progress("Waiting for another rsi command that is writing to this checkout.")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _changes(client: Client, number: str) -> list[Change]:
    return CHANGES.validate_json(client.read(f"/adoptions/{number}/changes"))


def _begin(client: Client, project: Project, number: str, changes: Sequence[Change]) -> Remembered:
    found = working_tree.survey(project.folder, changes).model_dump()
    past: Remembered = client.post(f"/adoptions/{number}/delivery", found, repeatable=True)
    return past


def _deliver(client: Client, project: Project, adoption: AdoptionView) -> AdoptionView:
    number = adoption["adoption"]
    changes, own = _changes(client, number), [w for w in waiting(client, project) if w["adoption"] == number]

    def report(event: str) -> AdoptionView:
        body = {"event": event, "handoff": client.handoff()}
        reported: AdoptionView = client.post(f"/adoptions/{number}/events", body, repeatable=True)
        return reported

    # A refusal here keeps the approval, since the user can fix the cause without changing the harness.
    working_tree.require_ordinary(project, [change.real for change in changes if change.after])
    working_tree.require_findable(project, {each.path: each.real for each in changes if not each.before})
    past = _begin(client, project, number, changes) if any(each["begun"] for each in own) else None
    try:
        if edited := working_tree.edited(project.folder, changes):
            raise Conflict(
                f"{', '.join(edited)} changed after the approval, so nothing was written. {_way_out(adoption)}"
            )
        past = past or _begin(client, project, number, changes)
        working_tree.write(project, changes, past)
    except (Conflict, OSError):
        # Before a delivery has begun, a file that holds the new bytes is the user's own work.
        if past:
            working_tree.restore(project, changes, past)
        report("abandoned")
        raise
    events.written()
    try:
        delivered = report("delivered")
    except Refused:
        if client.get(f"/adoptions/{number}")["state"] == "withdrawn":
            working_tree.restore(project, changes, past)
        raise
    for submodule in working_tree.submodules_among(project, adoption["files"]):
        output.progress(f"note: {submodule} is a submodule, so commit its files there first.")
    return delivered
