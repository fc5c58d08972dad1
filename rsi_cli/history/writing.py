"""Writing an export without overwriting any file that rsi did not write."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import rsi_hosts
from rsi_cli.history.reading import files_at
from rsi_core import atomic
from rsi_core.errors import Refused, TooLarge, UsageError
from rsi_core.harness.guards.paths import fold
from rsi_core.harness.layout import EXPORT_ARCHIVES, EXPORT_MARKER
from rsi_core.history import legacy, merging, tree
from rsi_core.history.records import History, checking, too_large
from rsi_core.history.stored import Files
from rsi_core.limits import MAX_HISTORY_BYTES, MAX_HISTORY_FILES

_ELSEWHERE = "Move it away, or export to another path."


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(EXPORT_ARCHIVES) and not path.is_dir()


def export(history: History, path: Path) -> History:
    """Returns what is there now, which includes what an earlier export left."""
    if path.exists() and not (path.is_dir() or is_archive(path)):
        raise Refused(
            f"{path} is a file. Name a folder, or an archive that ends in {', '.join(EXPORT_ARCHIVES)}."
        )
    there, earlier = _found(path)
    if missing := merging.unknown(history, earlier or History()):
        raise Refused(
            f"{path} holds {missing[0].entry}, an adoption that this project's ledger lacks. "
            "Run `rsi import` on it first, or export to another path."
        )
    with checking("What would be exported"):
        history = merging.merged(history, earlier or History())
    files, ours = tree.write(history), tree.written(earlier) if earlier else set()
    if sum(map(len, files.values())) > MAX_HISTORY_BYTES or len(files) > MAX_HISTORY_FILES:
        raise TooLarge(f"{too_large('The export')} Or it has more than {MAX_HISTORY_FILES:,} files.")
    foreign = [name for name in there if name not in ours and there[name] != files.get(name)]
    # Some file systems ignore case.
    wanted = set(map(fold, files))
    if at_risk := [name for name in foreign if fold(name) in wanted or is_archive(path)]:
        raise Refused(f"{path} holds {at_risk[0]}, which rsi did not write. {_ELSEWHERE}")
    if is_archive(path):
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        atomic.write(path.resolve(), _zip(files) if path.suffix.lower() == ".zip" else _tar(files, path))
    else:
        _write_folder(path, files, there, ours)
    return history


def _found(path: Path) -> tuple[Files, History | None]:
    # `mktemp` leaves an empty file.
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return {}, None
    try:
        there = files_at(path)
        earlier = (
            tree.read(there).checked("The history", rsi_hosts.layout_of) if EXPORT_MARKER in there else None
        )
    except UsageError as error:
        raise Refused(f"Nothing was written, because {path} exists and cannot be read. {error}") from None
    if earlier is None and legacy.is_library(there):
        raise Refused(f"{path} is a library of {legacy.SOURCE}, which `rsi import` can read. {_ELSEWHERE}")
    return there, earlier


def _write_folder(folder: Path, files: Files, there: Files, ours: Collection[str]) -> None:
    # An export that was killed can have left a file half written.
    for staged in list(folder.rglob(f".*{atomic.STAGED_SUFFIX}")):
        staged.unlink()
    for name in sorted(there.keys() - files.keys()):
        if name in ours:
            (folder / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
    for name, data in files.items():
        if there.get(name) != data:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            atomic.write(folder / name, data)


def _tar(files: Files, path: Path) -> bytes:
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue() if path.suffix.lower() == ".tar" else gzip.compress(out.getvalue(), 6, mtime=0)


def _zip(files: Files) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return out.getvalue()
