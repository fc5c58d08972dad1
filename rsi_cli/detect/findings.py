"""What a detector finds, and how it reads a project."""

import configparser
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rsi_cli.project import git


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
        return table(parse(path.read_text("utf-8-sig")))
    except (OSError, ValueError, RecursionError, configparser.Error, yaml.YAMLError) as error:
        raise Unreadable(f"{path} could not be read, so nothing is proposed from it: {error}") from None


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one where there is anything else."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def searchable(path: Path) -> str:
    """A file's text, to look for ASCII words in."""
    readable = os.path.isfile(path) and os.access(path, os.R_OK)
    return path.read_text("utf-8-sig", errors="replace") if readable else ""


def upwards(folder: Path, root: Path) -> list[Path]:
    return [folder, *(parent for parent in folder.parents if parent.is_relative_to(root))]


def submodules(folder: Path) -> list[str]:
    """The paths of the submodules within this folder."""
    records = git.records(folder, "ls-files", "--stage") if git.toplevel(folder) else []
    return [record.partition("\t")[2] for record in records if record.startswith("160000")]


def reaches_probes(path: Path) -> bool:
    """Whether a fresh copy of the project has this file. Libraries often have git ignore their lock file."""
    return path.is_file() and git.ask(path.parent, "check-ignore", "--quiet", path.name) is None
