"""A suite of tasks: its file, and its form on the cluster."""

import difflib
import hashlib
import io
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from rsi_core.errors import SettingsError, TooLarge, UsageError
from rsi_core.limits import MAX_SUITE_BYTES, MAX_SUITE_TASKS, MAX_TASK_CHARS, MIB
from rsi_core.record import Record
from rsi_core.repositories.snapshot import check_relative
from rsi_core.settings.schema import Globs
from rsi_core.text import count, storable
from rsi_core.text.words import words
from rsi_core.wire.requests import Sha

# Two prompts are the same task if they share this much of their words.
_ALIKE = 0.7
# A shorter prompt can lie within another by chance.
_MIN_CONTAINED_WORDS = 3
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TASK_CHARS),
    AfterValidator(storable),
]
Word = Annotated[Text, Field(max_length=200)]


class Task(Record):
    model_config = ConfigDict(extra="forbid", strict=True)

    id: Word
    prompt: Text
    check: Text
    ref: Word | None = None
    check_ref: Word | None = None
    check_files: Globs = []


class Patch(Record):
    """Files to put over a workspace. Paths are relative to the repository's root."""

    archive: Sha
    removed: list[Annotated[str, AfterValidator(check_relative)]]


class Packed(Record):
    """A task with the files that workers need for it. They include no git history."""

    task: Task
    snapshot: Sha
    check_files: Patch | None = None
    # The build files that `check_ref` changed. The check has their judging parts, and their dependencies.
    build_files: Patch | None = None
    # Today's files that `setup` may need, and that `ref` is too old to have.
    lacking: list[str] = []
    # What `check_ref` changed besides the check's files. Only vetting gets it.
    solution: Patch | None = None

    @property
    def blobs(self) -> list[str]:
        patches = (self.check_files, self.build_files, self.solution)
        return [self.snapshot, *(patch.archive for patch in patches if patch)]


PACKED: TypeAdapter[list[Packed]] = TypeAdapter(
    Annotated[list[Packed], Field(min_length=1, max_length=MAX_SUITE_TASKS)]
)


def read(path: Path) -> list[Task]:
    if not path.is_file():
        raise UsageError(
            f"There is no suite at {path}. `rsi suite mine` makes one from the project's history."
        )
    with path.open("rb") as file:
        return parse(file.read(MAX_SUITE_BYTES + 1), path)


def parse(data: bytes, path: Path) -> list[Task]:
    if len(data) > MAX_SUITE_BYTES:
        raise TooLarge(f"{path} is larger than the limit of {MAX_SUITE_BYTES // MIB} MiB for a suite.")
    try:
        whole = _lowered(tomllib.loads(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()), str(path))
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    entries = whole.pop("task", [])
    if whole or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise SettingsError(
            f'{path}: "{next(iter(whole), "task")}" is out of place. Begin each task with [[task]].'
        )
    if len(entries) > MAX_SUITE_TASKS:
        raise TooLarge(f"{path} has {len(entries):,} tasks, and the limit is {MAX_SUITE_TASKS}.")
    tasks = [_task(entry, f"{path}, task {number}") for number, entry in enumerate(entries, 1)]
    if twice := [name for name, times in Counter(task.id for task in tasks).items() if times > 1]:
        raise SettingsError(f'{path}: several tasks have the id "{twice[0]}". Give each its own.')
    return tasks


def _lowered(table: dict[str, Any], where: str) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise SettingsError(f"{where}: two keys differ only in letter case. Spell them alike.")
    return lowered


def _task(entry: dict[str, Any], where: str) -> Task:
    try:
        return Task.model_validate(_lowered(entry, where))
    except ValidationError as error:
        # A misspelt key is the cause of a missing one.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = str(first["loc"][0])
    nearest = difflib.get_close_matches(key, Task.model_fields, n=1, cutoff=0)[0]
    problems = {
        "extra_forbidden": f'unknown key "{key}". The nearest valid one is "{nearest}"',
        "missing": f'"{key}" is missing',
        "string_too_short": f'"{key}" is empty',
    }
    problem = problems.get(first["type"], f'"{key}" {first["msg"].removeprefix("Input ")}')
    raise SettingsError(f"{where}: {problem}.")


def render(tasks: Sequence[Task]) -> str:
    return "\n".join(
        "[[task]]\n" + tomli_w.dumps(task.model_dump(exclude_defaults=True), multiline_strings=True)
        for task in tasks
    )


def identity(suite: Sequence[Packed]) -> str:
    """The same for the same tasks, in any order and whatever the working tree holds."""
    return hashlib.sha256("".join(sorted(each.task.model_dump_json() for each in suite)).encode()).hexdigest()


def held_out(suite: Sequence[Packed], *origins: str) -> dict[int, str]:
    """The ids of the tasks other than those which a candidate was made from, by their positions."""
    seen = [words(origin) for origin in origins]

    def is_origin(task: Task) -> bool:
        # People start a run with a mined prompt's subject alone, or with a prompt and some more words.
        whole, subject = words(task.prompt), words(task.prompt.partition("\n")[0])
        return bool({task.id, task.prompt} & set(origins)) or any(
            len(own & other) > _ALIKE * len(own | other)
            or (len(own) >= _MIN_CONTAINED_WORDS and own <= other)
            for own in (whole, subject)
            for other in seen
        )

    kept = {position: each.task.id for position, each in enumerate(suite) if not is_origin(each.task)}
    if not kept:
        raise UsageError(
            f"The candidate was made from the suite's {count(len(suite), 'task')}, so none is held out. Add others."
        )
    return kept
