"""Reading an export into memory. Nothing is unpacked to disk, and no link is followed."""

import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import rsi_hosts
from rsi_core.errors import NotFound, TooLarge, UsageError
from rsi_core.harness.file_names import is_generated_or_private
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import EXPORT_MARKER
from rsi_core.history import legacy, tree
from rsi_core.history.records import History, too_large
from rsi_core.history.stored import Files, composed
from rsi_core.limits import MAX_HISTORY_BYTES, MAX_HISTORY_FILES, MIB

# How tarfile, zipfile and their decompressors report an archive that is damaged, encrypted or no archive.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


class _Member(NamedTuple):
    name: str
    # As `stat.S_IFMT` gives it.
    kind: int
    size: int
    open: Callable[[], IO[bytes] | None]


def history_at(path: Path) -> tuple[History, list[str]]:
    """The history in an export or in pi-harness-rsi's library, and notes on what was passed over."""
    files = files_at(path)
    if EXPORT_MARKER in files:
        history = tree.read(files).checked("The history", rsi_hosts.layout_of)
        edited = tree.edited(files, history)
        return history, [f"{name} differs from the JSON records, and only those are read" for name in edited]
    if any(name.startswith("_runs/") for name in files):
        raise UsageError(f"{path} has lost its {EXPORT_MARKER}. Restore it from git, or export again.")
    if not legacy.is_library(files):
        raise UsageError(f"{path} is neither an export of rsi nor a library of {legacy.SOURCE}.")
    return legacy.read(files, rsi_hosts.layouts()).checked("The library", rsi_hosts.layout_of), []


def files_at(path: Path) -> Files:
    if not path.exists():
        raise NotFound(f"{path} does not exist. Name the folder or the archive that `rsi export` wrote.")
    if path.is_dir():
        return _collect(path, _in_folder(path, ""))
    if not path.is_file():
        raise UsageError(f"{path} is neither a folder nor a file.")
    with path.open("rb") as archive:
        is_zip = archive.read(2) == b"PK"
        archive.seek(0)
        try:
            files = _collect(path, _in_zip(archive) if is_zip else _in_tar(archive))
        except _DAMAGE as error:
            raise UsageError(f"{path} is not a whole tar or zip archive: {shown(str(error))}") from None
    # Someone may have packed the folder itself, and not what it holds.
    marker = min((name for name in files if f"/{name}".endswith(f"/{EXPORT_MARKER}")), key=len, default="")
    top = marker.removesuffix(EXPORT_MARKER)
    return {name.removeprefix(top): data for name, data in files.items()}


def _collect(path: Path, members: Iterator[_Member]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    size = 0
    for count, member in enumerate(members):
        if (size := size + max(member.size, 0)) > MAX_HISTORY_BYTES:
            raise TooLarge(too_large(str(path)))
        # Folders count too, and an export has several to each file.
        if len(files) > MAX_HISTORY_FILES or count > 5 * MAX_HISTORY_FILES:
            raise TooLarge(
                f"{path} holds more than {MAX_HISTORY_FILES:,} files, which is the limit for a history."
            )
        if member.kind == stat.S_IFDIR:
            continue
        name = composed(member.name.removeprefix("./"))
        parts = name.split("/")
        if {"", ".", ".."} & set(parts) or name in files:
            raise UsageError(f'{path} holds "{shown(name)}", which leads out of it or is there twice.')
        if member.kind != stat.S_IFREG or (content := member.open()) is None:
            raise UsageError(f'{path} holds "{shown(name)}", which is a link or a special file.')
        with content:
            # macOS puts a file's attributes beside it, under its name with `._` in front.
            if not any(is_generated_or_private(part) or part.startswith("._") for part in parts):
                files[name] = content.read(member.size)
    return files


def _in_folder(folder: Path, prefix: str) -> Iterator[_Member]:
    for name in sorted(name for name in os.listdir(folder) if not is_generated_or_private(name)):
        info = (path := folder / name).lstat()
        kind = stat.S_IFMT(info.st_mode)
        yield _Member(
            prefix + name, kind, info.st_size if kind == stat.S_IFREG else 0, partial(io.FileIO, path)
        )
        if kind == stat.S_IFDIR:
            yield from _in_folder(path, f"{prefix}{name}/")


def _in_tar(file: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=file, tarinfo=_BoundedHeader) as archive:
        for info in archive:
            kind = stat.S_IFDIR if info.isdir() else stat.S_IFREG if info.isreg() else stat.S_IFLNK
            yield _Member(info.name, kind, info.size, partial(archive.extractfile, info))
        # Tarfile takes damage after the first file for the end. Only reading on makes gzip check its sum.
        assert archive.fileobj is not None
        if archive.fileobj.read(MIB).strip(b"\0"):
            raise tarfile.ReadError("it is damaged")


class _BoundedHeader(tarfile.TarInfo):
    """Tarfile reads a header for a long name whole, before anything can count it."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if not self.isreg() and self.size > 8192:
            raise tarfile.ReadError("it has a header of more than 8 KiB")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _in_zip(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it uses a compression other than deflate")
            kind = stat.S_IFDIR if info.is_dir() else stat.S_IFMT(info.external_attr >> 16) or stat.S_IFREG
            yield _Member(info.filename, kind, info.file_size, partial(archive.open, info))
