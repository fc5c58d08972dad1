"""The cache folder, where each tool is installed once and is used only when whole."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from rsi_cli import output
from rsi_cli.tools import disk
from rsi_core.errors import MissingProgram


class InstallFailed(Exception):
    """What an installer said when it gave up."""


def folder() -> Path:
    return platformdirs.user_cache_path("rsi").absolute()


def installed(name: str, title: str, install: Callable[[Path], None]) -> Path:
    """The tool's folder, which `install` fills unless an earlier call finished doing so."""
    prefix = folder() / "tools" / name
    # Installers write the folder's path into its files, so it cannot be built aside and renamed.
    whole = prefix / ".whole"
    if whole.exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with _acquired(FileLock(prefix.parent / f"{name}.lock"), title):
            if not whole.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                prefix.mkdir()
                install(prefix)
                whole.touch()
    except (InstallFailed, OSError) as error:
        raise disk.full(folder(), str(error), variable="XDG_CACHE_HOME") or MissingProgram(
            f"Could not fetch {title}: {error}\n"
            f"Check the network and that {folder()} is writable, or install {title} yourself."
        ) from error
    return prefix


def from_conda(name: str, title: str, specs: Sequence[str]) -> Path:
    """The `bin` folder of these conda-forge packages."""

    def install(prefix: Path) -> None:
        from rsi_cli.tools import conda  # Slow to import, and needed once.

        conda.install(specs, title, prefix)

    return installed(name, title, install) / "bin"


def _acquired(lock: FileLock, title: str) -> AbstractContextManager[object]:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        output.progress(f"Waiting for another command that is fetching {title}…")
        return lock.acquire()
