"""The base of each host's `sessions` adapter, which finds the host's session files and translates their lines."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, ClassVar, TypeVar

import msgspec

from rsi_core.evidence.sessions.entries import Entry, Header
from rsi_core.text import storable
from rsi_core.trajectory import Usage

_T = TypeVar("_T")


class Sessions(ABC):
    # Whether a line can be read without those before it. If not, `entry` gets all of a file's lines after its
    # `header`, in order, and `usage` gets each line after `entry` has.
    resumable: ClassVar[bool] = True

    def __init__(self, project: Path) -> None:
        self.project = project

    @abstractmethod
    def files(self) -> Iterable[str]:
        """Every file that may hold a session of the project, without those of subagents. The header decides."""

    def recent_files(self) -> Iterable[str]:
        """For choosing a host, which must be quick: `files`, without old ones that would take long to find."""
        return self.files()

    def files_begun_here(self) -> Iterable[str]:
        """The sessions that began in the project's own folder, or only the latest, as far as a quick look shows."""
        return ()

    def subagent_files(self, path: str) -> Iterable[str]:
        return ()

    @abstractmethod
    def header(self, path: str, file: BinaryIO) -> Header | None:
        """None if the file is not a session in this host's format. Otherwise `file` is left at the first entry."""

    @abstractmethod
    def entry(self, line: bytes) -> Entry | None:
        """None for a line that is blank or cut off. A line of an unknown kind gives an entry that is `unknown`."""

    @abstractmethod
    def usage(self, line: bytes) -> Usage | None:
        """The model call that the line records. Only forecasts need it, so it is no part of `entry`."""

    def has_own_history(self, path: str, origin: datetime | None, is_own: Callable[[str], bool]) -> bool:
        """Whether all that a fork has copied is known to come from this project, or from the fork's own folder.

        `origin` is the time of the first copied message. `is_own` says whether a working folder is the project's.
        """
        return False


def listing(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def untested(version: str, newest: str) -> str:
    """`version`, if it is later than the newest that an adapter was written for."""
    stated, known = (
        [int(number) for number in re.findall(r"\d{1,9}", each)[:3]] for each in (version, newest)
    )
    return version if stated > known else ""


def decode(decoder: msgspec.json.Decoder[_T], line: bytes) -> _T | None:
    """None for a line that is no JSON, or has another shape."""
    try:
        return decoder.decode(line)
    except (ValueError, RecursionError):
        pass
    # A host that cuts a text can leave half a surrogate pair, which only the lenient parser takes.
    try:
        lenient = json.loads(line.decode(errors="replace"), strict=False, parse_constant=lambda _name: None)
        return decoder.decode(storable(json.dumps(lenient, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
