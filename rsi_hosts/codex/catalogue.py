"""The models that the user's Codex knows. rsi asks the program for them."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.record import Record
from rsi_core.text import one_line
from rsi_hosts.codex.config import Table
from rsi_hosts.codex.install import INSTALL
from rsi_hosts.codex.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Output, Worker

# A version manager's script stays the same when the program behind it changes.
_REMEMBERED_SECONDS = 300


class _Level(Table):
    effort: str


class Entry(Table):
    slug: str
    priority: int = 0
    visibility: str = "list"
    supported_in_api: bool = True
    context_window: int | None = None
    default_reasoning_level: str | None = None
    supported_reasoning_levels: list[_Level] = []


class Catalogue(Record):
    models: Sequence[Entry]

    @property
    def default(self) -> str | None:
        offered = (each for each in self.models if each.visibility == "list" and each.supported_in_api)
        return min(offered, key=lambda each: each.priority, default=Entry(slug="")).slug or None

    def find(self, model_id: str) -> Entry | None:
        """Codex also knows a model with a date after its name, or with a vendor before it."""
        names = (model_id, model_id.partition("/")[2])
        fitting = (each for each in self.models if any(name.startswith(each.slug) for name in names))
        return max(fitting, key=lambda each: len(each.slug), default=None)


@dataclass
class _Answer:
    catalogue: Catalogue | None = None


@lru_cache(maxsize=32)
def _answer(_program: str, _changed_at: int, _path: str, _period: float) -> _Answer:
    return _Answer()


def version(worker: Worker) -> str:
    binary = INSTALL.locate(worker.shell)
    return INSTALL.describe(binary, _ask(worker, binary, "--version"))


def bundled(worker: Worker) -> Catalogue:
    """Raises MissingProgram if Codex is missing or too old."""
    binary, period = INSTALL.locate(worker.shell), time.monotonic() // _REMEMBERED_SECONDS
    known = _answer(binary, os.stat(binary).st_ctime_ns, worker.shell.toolchain["PATH"], period)
    if known.catalogue is None:
        described = version(worker)
        _, printed, errors = _ask(worker, binary, "debug", "models", "--bundled")
        try:
            known.catalogue = Catalogue.model_validate_json(printed)
        except ValidationError:
            raise MissingProgram(
                f"{described} does not list its models: {one_line(errors[-300:], 300)} Run `{INSTALL.command}`."
            ) from None
    return known.catalogue


def read(file: Path) -> Catalogue:
    try:
        return Catalogue.model_validate_json(file.read_text("utf-8-sig"))
    except (OSError, ValueError):
        raise SettingsError(
            f'"model_catalog_json" in your Codex settings names {file}, which is no readable list of models.'
        ) from None


def _ask(worker: Worker, *argv: str) -> Output:
    """Codex writes into its agent folder at every start, so it gets an empty one."""
    (folder := worker.scratch / "asking").mkdir(exist_ok=True)
    return worker.run(argv, {**worker.shell.variables, AGENT_FOLDER_VARIABLE: str(folder)}, folder)
