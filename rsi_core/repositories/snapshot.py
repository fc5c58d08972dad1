"""A project's files as one archive. Equal files give equal bytes, so an archive is stored once per content."""

import gzip
import hashlib
import os
import posixpath
import shutil
import stat
import tarfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from rsi_core.errors import TooLarge, UsageError
from rsi_core.limits import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, MIB
from rsi_core.text import one_line


def check_relative(path: str) -> str:
    if any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")) or "\0" in path:
        raise UsageError(f"{path!r} is not a path inside a project.")
    return path


def sha_of(content: IO[bytes]) -> str:
    content.seek(0)
    digest = hashlib.sha256()
    while piece := content.read(MIB):
        digest.update(piece)
    return digest.hexdigest()


def inside(root: Path, path: Path) -> Path | None:
    """Where `path` finally leads, or None if that is outside `root`."""
    real = Path(os.path.realpath(path))
    return real if real.is_relative_to(os.path.realpath(root)) else None


def is_vacant(target: Path) -> bool:
    """Whether nothing lies at a path, and no file or link on the way to it."""
    above = next(parent for parent in target.parents if os.path.lexists(parent))
    return not os.path.lexists(target) and above.is_dir() and above.resolve() == above


def leaves(link: str, text: str) -> bool:
    """Whether the link at a path of the project names its target through a folder outside the project."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), text)).split("/")[0] in ("", "..")


def pack(root: Path, paths: Iterable[str], out: IO[bytes]) -> list[str]:
    """Archive the files and links at `paths`. Returns warnings."""
    found = {path: (root / path).lstat() for path in sorted(set(paths)) if is_reachable(root, path)}
    check_size({path: info.st_size for path, info in found.items()})
    leaving = []
    with (
        gzip.GzipFile("", "wb", 1, out, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for path, info in found.items():
            entry, source = tarfile.TarInfo(path), root / path
            entry.mode = 0o755 if info.st_mode & stat.S_IXUSR else 0o644
            if stat.S_ISLNK(info.st_mode):
                if (target := inside(root, source)) is None:
                    leaving.append(path)
                    continue
                entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(source)
                if leaves(path, entry.linkname):
                    entry.linkname = os.path.relpath(target, source.parent)
                archive.addfile(entry)
            elif stat.S_ISREG(info.st_mode):
                entry.size = info.st_size
                with source.open("rb") as content:
                    archive.addfile(entry, content)
    if not leaving:
        return []
    return [
        f"probes will not have these links, which leave the repository: {one_line(', '.join(leaving), 300)}"
    ]


def unpack(source: IO[bytes], folder: Path) -> None:
    """Write an archive's files into an empty folder. Nothing is written through a link."""
    links, size = {}, 0
    with tarfile.open(fileobj=source, mode="r|gz") as archive:
        for number, entry in enumerate(archive, 1):
            size += entry.size
            if size > MAX_SNAPSHOT_BYTES or number > MAX_SNAPSHOT_FILES:
                raise TooLarge("The snapshot is larger than the limit for a project's files.")
            target = folder / check_relative(entry.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry.issym():
                links[target] = entry.linkname
            elif entry.isreg() and (content := archive.extractfile(entry)):
                with target.open("xb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(0o755 if entry.mode & stat.S_IXUSR else 0o644)
    # Every parent is a real folder by now, so a link in place of one fails here.
    for target, destination in links.items():
        target.symlink_to(destination)


def is_reachable(root: Path, path: str) -> bool:
    """Git may list a file that was deleted, or whose folder has become a link."""
    parent = (root / path).parent
    return os.path.lexists(root / path) and os.path.realpath(parent) == str(parent)


def check_size(sizes: Mapping[str, int]) -> None:
    total = sum(sizes.values())
    if total <= MAX_SNAPSHOT_BYTES and len(sizes) <= MAX_SNAPSHOT_FILES:
        return
    tops: Counter[str] = Counter()
    for path, size in sizes.items():
        tops[path.split("/")[0]] += size
    largest = ", ".join(f"{name} ({size // MIB:,} MiB)" for name, size in tops.most_common(3))
    raise TooLarge(
        f"The project has {len(sizes):,} files of {total // MIB:,} MiB, and the limit is "
        f"{MAX_SNAPSHOT_FILES:,} files or {MAX_SNAPSHOT_BYTES // MIB:,} MiB. The largest: {largest}. "
        "Have git ignore what the agent does not need."
    )
