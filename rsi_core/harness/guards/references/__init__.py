"""Finding the paths and commands that a harness names and that its project does not have.

A name that might be right is never reported.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from rsi_core.harness.guards import code
from rsi_core.harness.guards.references import commands, markdown
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.guards.references.reference import Kind, Reference
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.harness.surface import Change, File

_NOUNS: dict[Kind, str] = {
    "path": "path",
    "script": "script",
    "target": "make target",
    "recipe": "just recipe",
    "package script": "package script",
    "program": "program",
}


class Missing(NamedTuple):
    # The harness file that names it.
    path: str
    reference: Reference

    @property
    def what(self) -> str:
        return f"the {_NOUNS[self.reference.kind]} `{shown(self.reference.name)}`"


def find(
    files: Mapping[str, File],
    project: Project,
    counts: Callable[[Missing], bool] = bool,
    further: Iterable[Missing] = (),
) -> list[Missing]:
    """What these harness files tell the agent to use and `project` lacks, once for each file that names it."""
    own = (Missing(path, each) for path, file in files.items() for each in _references(path, file))
    named = sorted((*own, *further), key=lambda each: (each.path, each.reference.line))
    made = {each.reference.name for each in named if each.reference.kind == "made"}
    first = {(each.path, each.reference.key): each for each in reversed(named) if counts(each)}
    return [
        each
        for each in sorted(first.values(), key=lambda each: (each.path, each.reference.line))
        if not _is_made(each.reference, made) and not project.has(each.reference)
    ]


def added(changes: Sequence[Change], project: Project) -> list[Missing]:
    """Only what the changes bring in. `project` must hold the harness as it is after them."""
    inherited = {
        each.key for change in changes if change.before for each in _references(change.path, change.before)
    }
    after = {change.path: change.after for change in changes if change.after}
    return [each for each in find(after, project) if each.reference.key not in inherited]


def refuse_missing(missing: Iterable[Missing], project: Project) -> None:
    refuse(_problem(each, project) for each in missing)


def _problem(missing: Missing, project: Project) -> str:
    absent = "is not installed" if missing.reference.kind == "program" else "does not exist in the project"
    problem = f"{missing.path} names {missing.what}, which {absent}."
    if nearest := ", ".join(f"`{name}`" for name in project.nearest(missing.reference)):
        return f"{problem} These exist: {nearest}. Use the right name, or remove that advice."
    return f"{problem} Name one that exists, or remove that advice."


def _references(path: str, file: File) -> Iterable[Reference]:
    language = code.language_of(path, file.text)
    if language in ("md", "mdc"):
        return _in_markdown(file.text)
    return commands.references(file.text) if language in commands.SHELL_LANGUAGES else ()


# Several hosts often load the same file.
@lru_cache(maxsize=128)
def _in_markdown(text: str) -> tuple[Reference, ...]:
    return tuple(markdown.references(text))


def _is_made(reference: Reference, made: set[str]) -> bool:
    if reference.kind == "made":
        return True
    path = PurePosixPath(reference.name)
    return str(path) in made or any(f"{folder}/" in made for folder in (path, *path.parents))
