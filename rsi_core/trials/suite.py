"""A suite of tasks: its file, and its form on the cluster."""

import difflib
import hashlib
import io
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import tomli_w
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from rsi_core.errors import SettingsError, TooLarge, UsageError
from rsi_core.limits import MAX_SUITE_BYTES, MAX_SUITE_TASKS, MAX_TASK_CHARS, MIB
from rsi_core.planting.patch import Planted
from rsi_core.record import Record
from rsi_core.repositories.snapshot import check_relative
from rsi_core.settings.schema import Globs
from rsi_core.text import advice, count, one_line, storable
from rsi_core.text.words import words
from rsi_core.wire.requests import Sha

# Two prompts are the same task if they share this much of their words.
ALIKE = 0.7
# A shorter prompt can lie within another by chance.
_MIN_CONTAINED_WORDS = 3
# Release 0.1.0 lacked these keys, so they count towards a suite's identity only where they are set.
_LATER_KEYS = ("group", "fault")
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TASK_CHARS),
    AfterValidator(storable),
]
Word = Annotated[Text, Field(max_length=200)]
Side = Literal["training", "held-out"]
R = TypeVar("R", bound=Record)


def _spelled_plainly(side: object) -> object:
    return "-".join(side.lower().replace("_", " ").split()) if isinstance(side, str) else side


class Task(Record):
    model_config = ConfigDict(extra="forbid", strict=True)

    id: Word
    prompt: Text
    check: Text
    ref: Word | None = None
    check_ref: Word | None = None
    check_files: Globs = []
    # The side that a search has given it.
    split: Annotated[Side | None, BeforeValidator(_spelled_plainly)] = None
    # Tasks with the same group are related. Those that are planted in one function have the same.
    group: Word | None = None
    # What is planted in the files of `ref`. Taking it out is the known solution.
    fault: Planted | None = None


class Patch(Record):
    """Files to put over a workspace. Paths are relative to the repository's root."""

    archive: Sha
    removed: list[Annotated[str, AfterValidator(check_relative)]]


class Extent(Record):
    """The code that a solution changes."""

    # From the project's folder, with the most changed first.
    files: list[Annotated[str, AfterValidator(storable)]]
    # Those added and those removed.
    lines: int


class Packed(Record):
    """A task with the files that workers need for it. They include no git history."""

    task: Task
    # It lacks the task's fault, which a worker plants. So the tasks of one commit have the same.
    snapshot: Sha
    check_files: Patch | None = None
    # The build files that `check_ref` changed. The check has their judging parts, and their dependencies.
    build_files: Patch | None = None
    # Today's files that `setup` may need, and that `ref` is too old to have.
    lacking: list[str] = []
    # What `check_ref` changed besides the check's files. Only vetting gets it.
    solution: Patch | None = None
    # The first of those files' paths. They tell a pruning what the task is about, and no agent sees them.
    fixed: list[str] = []
    # The full name of `check_ref`, and the code that it changed.
    commit: Word | None = None
    extent: Extent | None = None
    # Only a search has these: the groups of the functions that `check_ref` changed, and an archive of the lines
    # that it added. Today's code still holds both, so other tasks can give this one away.
    functions: list[Word] = []
    added: Sha | None = None

    @property
    def blobs(self) -> list[str]:
        patches = (self.check_files, self.build_files, self.solution)
        archives = [self.snapshot, self.added, *(patch.archive for patch in patches if patch)]
        return [archive for archive in archives if archive]


def group_of(path: str, function: str) -> str:
    """The group of the faults in one function. `path` is relative to the project's folder."""
    return one_line(storable(f"{path}:{function}"), 200)


PACKED: TypeAdapter[list[Packed]] = TypeAdapter(
    Annotated[list[Packed], Field(min_length=1, max_length=MAX_SUITE_TASKS)]
)


def read(path: Path) -> list[Task]:
    if not path.is_file():
        raise UsageError(f"There is no suite at {path}. {advice.FIRST_TASKS}")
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
    entry = _lowered(entry, where)
    if isinstance(fault := entry.get("fault"), dict):
        if "check_ref" in entry:
            raise SettingsError(f'{where}: a task with a fault has its solution, so remove "check_ref".')
        entry["fault"] = _validated(Planted, _lowered(fault, where), f"{where}, fault")
    elif fault is not None:
        raise SettingsError(f'{where}: "fault" should be a table that begins with [task.fault].')
    return _validated(Task, entry, where)


def _validated(table: type[R], entry: dict[str, Any], where: str) -> R:
    try:
        return table.model_validate(entry)
    except ValidationError as error:
        # A misspelt key is the cause of a missing one.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = str(first["loc"][0])
    nearest = difflib.get_close_matches(key, table.model_fields, n=1, cutoff=0)[0]
    problems = {
        "extra_forbidden": f'unknown key "{key}". The nearest valid one is "{nearest}"',
        "missing": f'"{key}" is missing',
        "string_too_short": f'"{key}" is empty',
    }
    said = first["msg"].removeprefix("Input ").removeprefix("Value error, ")
    problem = problems.get(first["type"], f'"{key}" {said}')
    raise SettingsError(f"{where}: {problem}.")


def render(tasks: Sequence[Task]) -> str:
    def table(header: str, record: Record) -> str:
        values = record.model_dump(exclude_defaults=True, exclude={"fault"})
        return f"{header}\n{tomli_w.dumps(values, multiline_strings=True)}"

    return "\n".join(
        table("[[task]]", task) + (table("[task.fault]", task.fault) if task.fault else "") for task in tasks
    )


def identity(suite: Sequence[Packed]) -> str:
    """The same for the same tasks, in any order, on any sides and whatever the working tree holds."""
    texts = (
        task.model_dump_json(exclude={"split", *(key for key in _LATER_KEYS if getattr(task, key) is None)})
        for task in (each.task for each in suite)
    )
    return hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()


def made_from(suite: Sequence[Packed], origins: Sequence[str]) -> set[int]:
    """The positions of the tasks that these runs of the loop were given."""
    seen = [words(origin) for origin in origins]

    def is_origin(task: Task) -> bool:
        # People start a run with a mined prompt's subject alone, or with a prompt and some more words.
        whole, subject = words(task.prompt), words(task.prompt.partition("\n")[0])
        return bool({task.id, task.prompt} & set(origins)) or any(
            len(own & other) > ALIKE * len(own | other) or (len(own) >= _MIN_CONTAINED_WORDS and own <= other)
            for own in (whole, subject)
            for other in seen
        )

    return {position for position, each in enumerate(suite) if is_origin(each.task)}


def held_out(suite: Sequence[Packed], *origins: str, trained: Collection[int] = ()) -> dict[int, str]:
    """By position, the ids of the tasks that no candidate was made from, and that no search has `trained` on."""
    seen = {*made_from(suite, origins), *trained}
    kept = {position: each.task.id for position, each in enumerate(suite) if position not in seen}
    if not kept:
        who = "Editors have seen" if trained else "The candidate was made from"
        raise UsageError(f"{who} the suite's {count(len(suite), 'task')}, so none is held out. Add others.")
    return kept
