"""What a detector finds, and how it reads a project."""

import configparser
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rsi_core.limits import MIB

# A larger file is not read, since it may be a stranger's.
_MAX_BYTES = 4 * MIB


def _never(_path: Path) -> bool:
    return False


@dataclass(frozen=True)
class Codebase:
    """A project's files, and what only git and the hosts can tell about them."""

    # Where commands run. A workspace that it belongs to is looked for as far up as `root`.
    folder: Path
    root: Path
    # The names of the hosts' rules files.
    rules: Collection[str]
    # Their paths from `folder`.
    submodules: Sequence[str]
    is_ignored: Callable[[Path], bool] = _never

    @property
    def upwards(self) -> list[Path]:
        return [self.folder, *(parent for parent in self.folder.parents if parent.is_relative_to(self.root))]

    def reaches_probes(self, path: Path) -> bool:
        """Whether a fresh copy of the project has this file. Libraries often have git ignore their lock file."""
        return path.is_file() and not self.is_ignored(path)


@dataclass(frozen=True)
class Proposal:
    command: str
    reason: str
    # The user gave it, by a flag or in the settings.
    given: bool = False

    @classmethod
    def all_of(cls, proposals: Iterable["Proposal | None"]) -> "Proposal | None":
        """One that runs them in turn."""
        if not (found := list(filter(None, proposals))):
            return None
        return cls(" && ".join(each.command for each in found), "; ".join(each.reason for each in found))


@dataclass(frozen=True)
class Toolchain:
    verifier: Proposal | None
    setup: Proposal | None


class Unreadable(Exception):
    """A build file could not be understood. The others may still be."""


def load(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """A manifest's content. One that is missing holds nothing."""
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES // MIB} MiB")
        return table(parse(path.read_text("utf-8-sig")))
    except (OSError, ValueError, RecursionError, configparser.Error, yaml.YAMLError) as error:
        raise Unreadable(f"{path} could not be read, so nothing is proposed from it: {error}") from None


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one where there is anything else."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def searchable(path: Path) -> str:
    """The start of a file's text, to look for ASCII words in."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MAX_BYTES)
