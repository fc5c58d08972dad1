"""A fingerprint of the installed code, by which a command sees that the local cluster runs outdated code."""

import hashlib
import os
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple


class Build(NamedTuple):
    version: str
    installation: str
    # An upgrade from a git URL or a folder changes the files and leaves the version as it was.
    files: str


def current() -> Build:
    top = Path(__file__).parents[2]
    packages = sorted(str(folder.parent) for folder in top.glob("rsi_*/__init__.py"))
    stamps = sorted(stamp for package in packages for stamp in _stamps(package))
    installation = f"{os.path.realpath(sys.prefix)} on {os.path.realpath(sys.executable)}"
    return Build(version("rsi"), installation, hashlib.sha256(repr(stamps).encode()).hexdigest())


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.is_dir():
            yield from _stamps(entry.path)
        else:
            found = entry.stat(follow_symlinks=False)
            yield entry.path, found.st_size, found.st_mtime_ns
