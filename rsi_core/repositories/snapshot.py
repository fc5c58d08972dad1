"""A project's files as one archive. Equal files give equal bytes, and a change alters only the bytes near it.

An archive is a row of records, each a header, a path and data. A large file has several, so that it can be cut into
pieces. Earlier releases wrote gzipped tar archives, which are still read.
"""

import hashlib
import os
import posixpath
import stat
import struct
import tarfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import IO

from rsi_core.errors import TooLarge, UsageError
from rsi_core.limits import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, MIB
from rsi_core.repositories import pieces
from rsi_core.text import one_line

# For some paths, a function from the archive's bytes to those that are written.
Edits = Mapping[str, Callable[[bytes], bytes]]
# A record's kind, and the lengths of its path and its data.
_HEADER = struct.Struct(">BHH")
_GZIP = b"\x1f\x8b"
_BLOCK_BYTES = 4 * MIB
# A small upload can repeat an empty record until reading it takes hours.
_MAX_RECORDS = 8 * MAX_SNAPSHOT_FILES


class _Kind(IntEnum):
    FILE = 1
    EXECUTABLE = 2
    LINK = 3
    # More of the last file. It has no path.
    MORE = 4


_Record = tuple[_Kind, str, bytes]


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
    leaving, limit = [], pieces.limit_for(sum(info.st_size for info in found.values()))
    for path, info in found.items():
        source = root / path
        if stat.S_ISLNK(info.st_mode):
            if (target := inside(root, source)) is None:
                leaving.append(path)
                continue
            if leaves(path, text := os.readlink(source)):
                text = os.path.relpath(target, source.parent)
            _write(out, _Kind.LINK, path, os.fsencode(text))
        elif stat.S_ISREG(info.st_mode):
            with source.open("rb") as content:
                parts = _parts(content, limit)
                _write(out, _kind_of_file(info.st_mode), path, next(parts))
                for part in parts:
                    _write(out, _Kind.MORE, "", part)
    if not leaving:
        return []
    return [
        f"probes will not have these links, which leave the repository: {one_line(', '.join(leaving), 300)}"
    ]


def _kind_of_file(mode: int) -> _Kind:
    return _Kind.EXECUTABLE if mode & stat.S_IXUSR else _Kind.FILE


def _parts(content: IO[bytes], limit: int) -> Iterator[bytes]:
    rest = b""
    while block := content.read(_BLOCK_BYTES):
        *whole, rest = pieces.split(rest + block, limit)
        yield from whole
    yield rest


def _write(out: IO[bytes], kind: _Kind, path: str, data: bytes) -> None:
    name = os.fsencode(path)
    out.write(_HEADER.pack(kind, len(name), len(data)) + name + data)


def tree_of(archive: IO[bytes]) -> pieces.Tree:
    """It is cut between records. A file's site is ranked by its path, so an edit to a small file moves no cut."""
    sites, offset = [], archive.seek(0)
    for _, path, data in _records(archive):
        sites.append((offset, zlib.crc32(os.fsencode(path)) if path else pieces.rank_of(data)))
        offset = archive.tell()
    return pieces.Tree(archive, sites)


def _records(archive: IO[bytes]) -> Iterator[_Record]:
    try:
        while header := archive.read(_HEADER.size):
            kind, named, size = _HEADER.unpack(header)
            if len(body := archive.read(named + size)) < named + size:
                raise ValueError("it is cut short")
            yield _Kind(kind), os.fsdecode(body[:named]), body[named:]
    except (struct.error, ValueError) as error:
        raise UsageError(f"The archive of the project's files is damaged: {error}.") from None


def _tar_records(source: IO[bytes]) -> Iterator[_Record]:
    with tarfile.open(fileobj=source, mode="r|gz") as archive:
        for entry in archive:
            if entry.issym():
                yield _Kind.LINK, entry.name, os.fsencode(entry.linkname)
            elif entry.isreg() and (content := archive.extractfile(entry)):
                yield _kind_of_file(entry.mode), entry.name, content.read(MIB)
                yield from ((_Kind.MORE, "", more) for more in iter(partial(content.read, MIB), b""))


def _entries(source: IO[bytes]) -> Iterator[tuple[_Kind, str, Iterator[bytes]]]:
    """Each file or link, with its data in parts."""
    is_tar, number, size, parts = source.read(len(_GZIP)) == _GZIP, 0, 0, 0
    source.seek(0)

    def count(record: _Record) -> int:
        nonlocal number, size, parts
        number, size, parts = number + (record[0] != _Kind.MORE), size + len(record[2]), parts + 1
        if size > MAX_SNAPSHOT_BYTES or number > MAX_SNAPSHOT_FILES or parts > _MAX_RECORDS:
            raise TooLarge("The snapshot is larger than the limit for a project's files.")
        return number

    for _, records in groupby(_tar_records(source) if is_tar else _records(source), count):
        kind, path, data = next(records)
        yield kind, path, chain([data], (more for _, _, more in records))  # noqa: B031


def unpack(source: IO[bytes], folder: Path, edits: Edits | None = None) -> None:
    """Write an archive's files into an empty folder. Nothing is written through a link.

    An edited file is written in its turn, so neither its times nor its inode tell it from the others.
    """
    links, made = {}, set()
    for kind, path, parts in _entries(source):
        target = folder / check_relative(path)
        if (parent := posixpath.dirname(path)) not in made:
            target.parent.mkdir(parents=True, exist_ok=True)
            made.add(parent)
        if kind == _Kind.LINK:
            links[target] = os.fsdecode(next(parts))
            continue
        with target.open("xb") as file:
            file.writelines([edits[path](b"".join(parts))] if edits and path in edits else parts)
        target.chmod(0o755 if kind == _Kind.EXECUTABLE else 0o644)
    # Every parent is a real folder by now, so a link in place of one fails here.
    for target, destination in links.items():
        target.symlink_to(destination)


def content_of(source: IO[bytes], path: str) -> bytes | None:
    """One file of an archive."""
    return next((b"".join(parts) for _, name, parts in _entries(source) if name == path), None)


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
