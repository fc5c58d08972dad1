"""Which paths a delta may touch."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from rsi_core.harness import extent, skills
from rsi_core.harness.file_names import is_off_surface
from rsi_core.harness.guards import invisible
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Change, Surface
from rsi_core.judging.names import is_test_program
from rsi_core.settings import places
from rsi_core.text import globs

MAX_NAME_BYTES = 200
MAX_PATH_BYTES = 800


def problems(
    base: Surface,
    after: Surface,
    changes: list[Change],
    forbidden: globs.Spec,
    allowed: Collection[Component],
) -> Iterator[tuple[str, str]]:
    """Each refused path, with the first thing that is wrong with it."""
    # Deleted files count too: delivery would have to order its writes to reuse their names.
    names = _Names({*base.files, *after.files}, base.links)
    for change in changes:
        path, new = change.path, change.before is None
        problem = (
            malformed(path, new)
            or _not_editable(base, after, change, forbidden, allowed)
            or (names.clash(path) if new else None)
        )
        if problem:
            yield path, problem


def in_git(path: str) -> bool:
    """Some file systems ignore case, and dots or spaces at the end of a name."""
    return any(name.lower().rstrip(". ") in (".git", "git~1") for name in path.split("/"))


def malformed(path: str, new: bool) -> str | None:
    names = path.split("/")
    if path.startswith(("/", "~")) or path[1:2] == ":":
        return "the path is absolute. Give it relative to the project's folder."
    if "\\" in path:
        return "the path has a backslash. Separate folders with /."
    if {"", ".", ".."} & set(names):
        return "the path has `..`, `.` or an empty part. Give the plain path from the project's folder."
    if in_git(path):
        return "nothing may be written in or as `.git`. Choose another name."
    if not new:
        return None
    if any(map(is_off_surface, names)):
        return "secrets and generated files have such names, so it could not be reverted. Choose another."
    if "\n" in path or "\t" in path or any(invisible.scan(path)):
        return "the path has a control or invisible character. Use letters, digits, `-`, `_` and `.`."
    if len(path.encode()) > MAX_PATH_BYTES or any(len(name.encode()) > MAX_NAME_BYTES for name in names):
        return f"the path is too long. Keep it to {MAX_PATH_BYTES} bytes, and each name to {MAX_NAME_BYTES}."
    return None


def _not_editable(
    base: Surface, after: Surface, change: Change, forbidden: globs.Spec, allowed: Collection[Component]
) -> str | None:
    path, layout = change.path, base.layout
    component = base.component(path)
    if component not in allowed and not ("skill" in allowed and _goes_with_its_skill(base, after, change)):
        return f"this path cannot be edited. Use {', '.join(base.places(allowed))}."
    if places.is_own(base.real(path) or path):
        return "the path leads to one of rsi's own files, which no change may touch. Choose another."
    if forbidden.match_file(path):
        return "the path matches the project's forbiddenGlobs. Leave it alone, or choose another name."
    # No runner collects a shell script, and a skill's may well be called `test.sh`.
    if change.before is None and is_test_program(path) and not path.endswith(".sh"):
        return "a test runner would take this file for one of the project's tests. Choose another name."
    if component == "rules" and change.after is None:
        return "the rules file cannot be deleted. Use <replace> to take text out of it."
    if path in layout.personal_rules and path != base.rules:
        return f"this file holds one person's rules. Use {base.rules}."
    if change.before is not None:
        return None
    if component == "nested":
        return _misplaced_nested(after, path)
    if component == "skill" and not path.startswith(f"{layout.skills}/"):
        return f"a new skill belongs in {layout.skills}/<name>/SKILL.md. Write it there."
    if component == "system" and path != (appended := layout.places["system"][0]):
        return f"this file would replace the host's own system prompt. Use {appended}."
    if component == "script" and (skill := skills.of_script(path)) not in after.files:
        return f"a script needs its skill. Also write {skill}, and say there when to run the script."
    return None


def _goes_with_its_skill(base: Surface, after: Surface, change: Change) -> bool:
    skill = skills.of_script(change.path)
    is_deleted = skill in base.files and skill not in after.files
    return change.after is None and is_deleted and base.component(skill) == "skill"


def _misplaced_nested(after: Surface, path: str) -> str | None:
    """A new rules file in a folder must be one that the host reads, and must hide none that it reads now."""
    layout = after.layout
    folder = str(layout.nested_folder(path))
    if not extent.is_nested(layout, path) or any(name.startswith(".") for name in folder.split("/")):
        return f"{folder} is not one of the project's own folders. Use {after.rules}."
    if path.endswith(tuple(f"/{name}" for name in layout.personal_rules)):
        return f"this file would hold one person's rules. Use {folder}/{after.nested_name}."
    nested = [each for each in after.files if layout.nested_folder(each)]
    read = layout.nested_read(nested, layout.rules_read(after.files.__contains__))
    if path not in read:
        return f"the host would not read this file. Use {folder}/{after.nested_name}."
    if hidden := [each for each in nested if each not in read]:
        return f"this file would hide {hidden[0]} from the host. Edit that one."
    return None


class _Names:
    """Every file and folder, as a file system that ignores case and Unicode normalisation sees them."""

    def __init__(self, files: set[str], links: Iterable[str]) -> None:
        self._files = files
        self._folders = {folder for path in (*files, *links) for folder in _folders_of(path)}
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for path in (*files, *links, *self._folders):
            self._spellings[fold(path)].add(path)

    def clash(self, path: str) -> str | None:
        if path in self._folders:
            return "this is a folder. Give the file another name."
        for folder in _folders_of(path):
            if folder in self._files:
                return f"{folder} is a file, so it cannot hold others. Choose another folder."
        for name in (path, *_folders_of(path)):
            if twins := self._spellings[fold(name)] - {name}:
                return (
                    f"{name} differs from {min(twins)} only by case or Unicode form, and some file systems "
                    "cannot hold both. Use that exact spelling, or another name."
                )
        return None


def fold(path: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold())


def _folders_of(path: str) -> list[str]:
    # No deeper folder can clash with an acceptable path, and listing them all would take quadratic time.
    return [str(folder) for folder in PurePosixPath(path[: MAX_PATH_BYTES + 2]).parents[:-1]]
