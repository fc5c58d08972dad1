"""What a cross-check needs of a project: for each other host, one archive with its host files and its surface."""

import json
import posixpath
from collections.abc import Iterable
from pathlib import Path

from rsi_core.harness.folder import locate, write_files
from rsi_core.harness.layout import HostName
from rsi_core.harness.surface import Change, Surface

# The surface stays in one file, since a load check must not find its settings among the host files.
SURFACE = ".rsi-surface.json"


def name(beside: str, host: HostName) -> str:
    """`beside` names the archive of the run's own host files that it was sent with."""
    return f"{beside}-{host}"


def add_surface(folder: Path, surface: Surface) -> str:
    """Put a surface beside its host files, and return its path. Equal surfaces give equal bytes."""
    locate(folder, SURFACE).write_text(json.dumps(surface.model_dump(mode="json"), sort_keys=True))
    return SURFACE


def write_changes(folder: Path, subdir: str, changes: Iterable[Change]) -> None:
    """Make another host's changes in a copy of the project, whether or not the copy's host reads those files."""
    for change in changes:
        path = posixpath.normpath(posixpath.join(subdir, change.real))
        if change.after:
            write_files(folder, {path: change.after})
        else:
            locate(folder, path).unlink(missing_ok=True)
