"""The models that the user's Codex knows. rsi asks the program for them."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.record import Record
from rsi_core.text import one_line
from rsi_hosts.codex.config import Table
from rsi_hosts.codex.install import INSTALL
from rsi_hosts.codex.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Output, Worker
from rsi_hosts.recent import Recent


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


_BUNDLED = Recent[Catalogue]()


def version(worker: Worker) -> str:
    binary = INSTALL.locate(worker.shell)
    return INSTALL.describe(binary, _ask(worker, binary, "--version"))


def bundled(worker: Worker) -> Catalogue:
    """Raises MissingProgram if Codex is missing or too old."""
    if known := _BUNDLED.answers.get(program := INSTALL.identity(worker.shell)):
        return known
    described = version(worker)
    _, printed, errors = _ask(worker, INSTALL.locate(worker.shell), "debug", "models", "--bundled")
    try:
        found = _BUNDLED.answers[program] = Catalogue.model_validate_json(printed)
    except ValidationError:
        raise MissingProgram(
            f"{described} does not list its models: {one_line(errors[-300:], 300)} Run `{INSTALL.command}`."
        ) from None
    return found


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
