"""Writing an issued adoption into the user's checkout: all of its files, or none."""

import fcntl
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rsi_cli import output
from rsi_cli.client import Client
from rsi_cli.extension import events
from rsi_cli.project import Project
from rsi_core.diffs import CHANGES
from rsi_core.errors import Conflict
from rsi_core.folder import STAGED_SUFFIX, locate, read_file
from rsi_core.surface import Change, File
from rsi_core.views import AdoptionView


def deliver(client: Client, project: Project, number: str) -> AdoptionView:
    """Safe to repeat: a file that already holds its new bytes is left alone."""
    with _alone_in(project.folder):
        adoption: AdoptionView = client.get(f"/adoptions/{number}")
        if adoption["state"] == "abandoned":
            raise Conflict(f"Another command gave up adoption {number}, so nothing was written. Try again.")
        return _deliver(client, project, number) if adoption["state"] == "issued" else adoption


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """To a second command, a delivery under way looks interrupted. Locking the folder itself leaves no file."""
    descriptor = os.open(folder, os.O_RDONLY)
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


def _deliver(client: Client, project: Project, number: str) -> AdoptionView:
    changes = CHANGES.validate_json(client.read(f"/adoptions/{number}/changes"))

    def report(event: str) -> AdoptionView:
        body = {"event": event, "handoff": client.handoff()}
        adoption: AdoptionView = client.post(f"/adoptions/{number}/events", body, repeatable=True)
        return adoption

    try:
        if edited := [
            c.real for c in changes if not any(_holds(project.folder, c, f) for f in (c.before, c.after))
        ]:
            raise Conflict(
                f"{', '.join(edited)} changed after the approval, so nothing was written. Try again."
            )
        _write(project.folder, changes)
    except (Conflict, OSError):
        _write(
            project.folder, [change.inverse() for change in changes if _was_written(project.folder, change)]
        )
        for change in changes:
            with suppress(Conflict):
                _tidy(project.folder.resolve(), locate(project.folder, change.real))
        report("abandoned")
        raise
    events.written()
    return report("delivered")


def _holds(folder: Path, change: Change, file: File | None) -> bool:
    return read_file(locate(folder, change.real)) == file


def _was_written(folder: Path, change: Change) -> bool:
    with suppress(Conflict, OSError):
        return _holds(folder, change, change.after)
    return False


def _write(folder: Path, changes: Sequence[Change]) -> None:
    """Stage every file beside its place first, so that a full disk is met before any file is replaced."""
    todo = {
        locate(folder, change.real): change.after
        for change in changes
        if not _holds(folder, change, change.after)
    }
    try:
        for target, file in todo.items():
            if file:
                _stage(target, file)
        for target, file in todo.items():
            if file:
                _staged(target).replace(target)
            else:
                target.unlink()
    finally:
        for change in changes:
            _tidy(folder, folder / change.real)


def _staged(target: Path) -> Path:
    return target.with_name(f".{target.name}{STAGED_SUFFIX}")


def _stage(target: Path, file: File) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = _staged(target)
    staged.unlink(missing_ok=True)
    with staged.open("xb") as out:
        out.write(file.data)
        out.flush()
        os.fsync(out.fileno())
    mode = stat.S_IMODE((target if target.exists() else staged).stat().st_mode)
    if file.executable != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if file.executable else mode & ~0o111
    staged.chmod(mode)


def _tidy(folder: Path, target: Path) -> None:
    """Remove what was staged for a file, and the folders that are empty without it."""
    with suppress(OSError):
        _staged(target).unlink()
    # A link such as `.pi/skills` must not be left pointing at nothing.
    linked = {path.resolve() for path in folder.glob(".*/*") if path.is_symlink()}
    for parent in target.parents:
        if parent == folder or parent in linked:
            break
        with suppress(OSError):
            parent.rmdir()
