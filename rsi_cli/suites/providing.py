"""Giving a project that has no suite its first one: tasks from its history, and then planted faults."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rsi_cli import output
from rsi_cli.project.location import Project
from rsi_cli.suites import making, vetting
from rsi_cli.suites.packing import place
from rsi_core.errors import RsiError, SettingsError, Unreachable, UsageError
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_core.wire.views import RunView


class Stopped(RsiError):
    """The user has stopped the making of a suite."""

    code = "stopped"


def is_needed(here: Project) -> bool:
    file = place(here, None)
    return making.is_left_behind(here, file) or not _size(file)


def provide(here: Project, commands: Mapping[str, str] | None = None) -> None:
    """`commands` may hold a `verifier` and a `setup` that the project's own settings lack."""
    commands = commands or {}
    check = commands.get("verifier") or making.verifier(here)
    # The project may have its first settings now, and a new suite goes beside them.
    here = replace(here)
    file = place(here, None)
    if making.is_left_behind(here, file):
        total = _plant(here, file, _size(file), commands, check)
    else:
        total = _mine_and_plant(here, file, commands, check)
    output.progress(f"{file} has {count(total, 'task')}. Commit it, so that later runs have the same.")


def _size(file: Path) -> int:
    return len(suite.read(file)) if file.exists() else 0


def _mine_and_plant(here: Project, file: Path, commands: Mapping[str, str], check: str) -> int:
    output.progress(
        f"This project has no suite, so rsi first writes one to {file}. It runs `{check}` on earlier commits and on "
        "planted faults, in copies of the project. That calls no model, and may take long."
    )
    no_code, passing, total = None, check, 0
    try:
        # Tests that fail today would fail on earlier commits too, so this comes before the mining.
        tried = making.make(here, file, 0, commands, check)
    except making.NoCode as error:
        no_code = error
    else:
        _require_not_stopped(tried.run, 0)
        making.note_left_out(tried)
        passing = tried.check
    try:
        mined = vetting.mine(here, file, passing, commands)
    except SettingsError:
        raise
    except UsageError as error:
        output.progress(f"No task comes from the history. {error}")
    else:
        output.progress(f"{count(total := len(mined.kept), 'task')} came from the history.")
        _require_not_stopped(mined.run, total)
    if no_code is None:
        return _plant(here, file, total, commands, check)
    if not total:
        raise no_code
    output.progress(f"No fault is planted. {no_code}")
    return total


def note_if_only_mined(file: Path, tasks: Sequence[Task]) -> None:
    """That is what a command leaves which ends between the mining and the planting."""
    if len(tasks) < making.DEFAULT_COUNT and all(task.check_ref for task in tasks):
        output.progress(
            f"note: {file} has only {count(len(tasks), 'task')} from the history, and no planted one. "
            "`rsi suite make` adds more."
        )


def _plant(here: Project, file: Path, mined: int, commands: Mapping[str, str], check: str) -> int:
    """Returns how many tasks the suite then has."""
    try:
        made = making.make(here, file, max(1, making.DEFAULT_COUNT - mined), commands, check)
    except RsiError as error:
        if not mined or isinstance(error, Unreachable):
            raise
        raise RsiError.from_code(
            error.code,
            f"{error}\n{file} has only {count(mined, 'task')} from the history, and `rsi evolve` would now use no "
            "others. Run `rsi suite make` first.",
        ) from None
    output.progress(f"{count(len(made.kept), 'task')} came from planted faults.")
    _require_not_stopped(made.run, made.total)
    if not made.total:
        raise UsageError(
            f"No commit and no planted fault made a task, so there is nothing to search on. "
            f"`rsi status {made.run['run']}` says why."
        )
    return made.total


def _require_not_stopped(run: RunView, tasks: int) -> None:
    """A run that has failed or reached a cap leaves the tasks that it has made, which may be enough."""
    if run["outcome"] == "aborted":
        more = " `rsi suite make` adds more, and `rsi evolve` then uses them." if tasks else ""
        raise Stopped(
            f"Run {run['run']} was stopped, so no search has begun. The suite has {count(tasks, 'task')}.{more}"
        )
    if run["reason"]:
        output.progress(f"note: run {run['run']} ended early. {run['reason']['message']}")
