"""Making a folder that programs have worked in safe for git to read. All of those programs are dead."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rsi_core.limits import MIB

MAX_RECORDED_BYTES = 16 * MIB
# Well below the system's limit on paths, even with the worker's longer prefix.
MAX_PATH_CHARS = 2048

Found = list[tuple[str, os.stat_result]]


def sanitize(folder: Path, aside: Path) -> Found:
    """Take away what would block git: pipes, unreadable modes, and paths that are too long.

    Returns what is still in git's way: each `.git`, and each large file.
    """
    obstacles: Found = []
    _add_permissions(str(folder), folder.lstat(), stat.S_IRWXU)
    folders = [str(folder)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in list(entries):
                about = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(about.st_mode):
                    _add_permissions(entry.path, about, stat.S_IRWXU)
                    if len(entry.path) - len(str(folder)) > MAX_PATH_CHARS:
                        _move(entry.path, aside)
                        continue
                    folders += [] if entry.name == ".git" else [entry.path]
                elif stat.S_ISREG(about.st_mode):
                    _add_permissions(entry.path, about, stat.S_IRUSR)
                elif stat.S_ISCHR(about.st_mode) and about.st_rdev == 0:
                    # This is how an overlay marks a file as deleted.
                    continue
                elif not stat.S_ISLNK(about.st_mode):
                    os.unlink(entry.path)
                    continue
                if entry.name == ".git" or (
                    stat.S_ISREG(about.st_mode) and about.st_size > MAX_RECORDED_BYTES
                ):
                    obstacles.append((entry.path, about))
    return obstacles


@contextmanager
def recordable(folder: Path, aside: Path, large_since: float) -> Iterator[None]:
    """Move each `.git` out of the folder for a while, so that git reads none of their settings.

    A note stands in for each large file that has changed since that time.
    """
    with ExitStack() as undo:
        for path, about in sanitize(folder, aside):
            is_repository = os.path.basename(path) == ".git"
            if is_repository or about.st_ctime > large_since:
                undo.callback(os.replace, _move(path, aside), path)
                if not is_repository:
                    Path(path).write_text(f"[{about.st_size:,} bytes, too large to record]\n")
        yield


def _add_permissions(path: str, about: os.stat_result, mode: int) -> None:
    if about.st_mode & mode != mode:
        os.chmod(path, stat.S_IMODE(about.st_mode) | mode)


def _move(path: str, aside: Path) -> Path:
    target = Path(tempfile.mkdtemp(dir=aside), "moved")
    os.rename(path, target)
    return target
