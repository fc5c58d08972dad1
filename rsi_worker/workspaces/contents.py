"""Listing and changing a box's files from outside, while none of its programs runs. No link is followed."""

import os
import shutil
import stat
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rsi_core.judging.files import MAX_READ_BYTES, parents
from rsi_core.limits import MIB
from rsi_worker.runtime import scratch
from rsi_worker.workspaces.sanitizing import MAX_PATH_CHARS


@dataclass(frozen=True, slots=True)
class Entry:
    """A file or a link."""

    place: str
    is_link: bool
    # The inode and ctime, which any change alters. None in an overlay's lower layer, which never changes.
    stamp: tuple[int, int] | None = None
    # Bytes to use in place of those on disk, which may have changed.
    held: bytes | None = None

    @property
    def link(self) -> str | None:
        with suppress(OSError):
            return os.readlink(self.place) if self.is_link else None
        return None

    @property
    def data(self) -> bytes:
        if self.held is not None or self.is_link:
            return self.held or b""
        with suppress(OSError), open(self.place, "rb", opener=_open_plain_file) as file:
            return file.read(MAX_READ_BYTES)
        return b""


@dataclass
class Contents:
    files: dict[str, Entry] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)

    def changes_to(self, later: "Contents") -> set[str]:
        changed = {
            path
            for path, entry in later.files.items()
            if (old := self.files.get(path)) is None or old.stamp != entry.stamp
        }
        return changed | (self.files.keys() - later.files.keys())

    def overlaid(self, top: "Contents", removed: Sequence[str] = ()) -> "Contents":
        gone = {*removed, *top.folders}
        files = {path: entry for path, entry in self.files.items() if path not in gone}
        if replaced := top.files.keys() & self.folders:
            files = {path: entry for path, entry in files.items() if replaced.isdisjoint(parents(path))}
        files |= top.files
        # As in git, a folder goes with its last file.
        emptied = {folder for path in removed for folder in parents(path)}
        emptied -= {folder for path in files for folder in parents(path)} if emptied else set()
        return Contents(files, (self.folders | top.folders) - emptied - replaced)


def scan(top: Path, below: Path | None = None) -> Contents:
    """What programs see in a folder, which with `below` is the upper layer of an overlay."""
    found = Contents()
    pending: list[tuple[str, str | None, str | None]] = [("", str(top), str(below) if below else None)]
    while pending:
        prefix, upper, lower = pending.pop()
        uppers, lowers = _listed(upper), _listed(None if upper and lower and _is_opaque(upper) else lower)
        for name, entry in (lowers | uppers).items():
            path, is_upper = prefix + name, name in uppers
            if entry.is_dir(follow_symlinks=False):
                under = lowers.get(name)
                merged = under.path if under and under.is_dir(follow_symlinks=False) else None
                if len(path) <= MAX_PATH_CHARS:
                    found.folders.add(path)
                    pending.append((f"{path}/", entry.path if is_upper else None, merged))
            elif entry.is_symlink() or entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    about = entry.stat(follow_symlinks=False) if is_upper else None
                    stamp = (about.st_ino, about.st_ctime_ns) if about else None
                    found.files[path] = Entry(entry.path, entry.is_symlink(), stamp)
    return found


def arrange(
    top: Path, is_overlay: bool, now: Contents, wanted: Contents, spare: Path | None, newest: Collection[str]
) -> None:
    """Turn what `scan` found in a folder into what is wanted. Large files within `spare` may be shared, not copied.

    The files `newest` get later times than all others, whether or not they change.
    """
    folders = wanted.folders | {folder for path in wanted.files for folder in parents(path)}
    gone = (now.files.keys() | now.folders) - wanted.files.keys() - folders
    for path in gone:
        if gone.isdisjoint(parents(path)) and wanted.files.keys().isdisjoint(parents(path)):
            target = _clear_path(top, path)
            if is_overlay:
                os.mknod(target, stat.S_IFCHR, 0)
    # Making a folder makes its parents too, so only the deepest ones are named.
    for path in sorted(folders - now.folders - {path.rpartition("/")[0] for path in folders - now.folders}):
        _make_folder(top, path)

    # Build tools compare times, so these files are made newer than all that `setup` made, and keep their order.
    dated = {
        path: entry
        for path, entry in wanted.files.items()
        if entry is not now.files.get(path) or path in newest
    }
    begun = time.time_ns()
    for rank, path in enumerate(sorted(dated, key=lambda path: (path in newest, _modified(dated[path])))):
        if dated[path] is not now.files.get(path) or dated[path].stamp is None:
            _write(dated[path], _clear_path(top, path), spare)
        os.utime(top / path, ns=(begun + 1000 * rank,) * 2, follow_symlinks=False)


def _modified(entry: Entry) -> int:
    return os.lstat(entry.place).st_mtime_ns


def _write(entry: Entry, target: Path, spare: Path | None) -> None:
    about = os.lstat(entry.place)
    if entry.held is not None:
        target.write_bytes(entry.held)
    elif entry.is_link:
        target.symlink_to(os.readlink(entry.place))
        return
    elif spare and about.st_size > MIB and Path(entry.place).is_relative_to(spare):
        os.link(entry.place, target)
    elif os.access(entry.place, os.R_OK):
        shutil.copyfile(entry.place, target)
    else:
        target.touch()
    target.chmod(about.st_mode & 0o777 | stat.S_IRUSR)


def _make_folder(top: Path, path: str) -> None:
    folder = top
    for name in path.split("/") if path else ():
        folder /= name
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
            folder.mkdir()
        elif not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            folder.chmod(0o755)


def _clear_path(top: Path, path: str) -> Path:
    _make_folder(top, path.rpartition("/")[0])
    if (target := top / path).is_dir() and not target.is_symlink():
        scratch.remove(target)
    else:
        target.unlink(missing_ok=True)
    return target


def _listed(folder: str | None) -> dict[str, os.DirEntry[str]]:
    if folder:
        with suppress(OSError), os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    return {}


def _is_opaque(folder: str) -> bool:
    """This is how an overlay marks a folder that was deleted and made again."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque", follow_symlinks=False) == b"y"
    return False


def _open_plain_file(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
