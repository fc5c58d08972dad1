"""Telling a full disk from other failures."""

import shutil
from pathlib import Path

from rsi_core.errors import DiskFull

# Postgres writes its log in files of 16 MB, and removes one that it could not finish.
_NEARLY_FULL = 32 * 2**20
_SIGNS = ("no space left on device", "quota exceeded")


def full(folder: Path, message: str, *, variable: str) -> DiskFull | None:
    """The error to raise if a program that failed with `message` lacked space in `folder`."""
    if not any(sign in message.lower() for sign in _SIGNS) and not _nearly_full(folder):
        return None
    return DiskFull(
        f"The disk that holds {folder} is full. Free some space, or set {variable} to a folder elsewhere."
    )


def _nearly_full(folder: Path) -> bool:
    # A program often has no room left to say why it failed.
    try:
        return shutil.disk_usage(folder).free < _NEARLY_FULL
    except OSError:
        return False
