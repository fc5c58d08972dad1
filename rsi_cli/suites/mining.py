"""Finding the commits of a project that could be tasks, and adding the sound ones to its suite."""

import os
import posixpath
import re
import shlex
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsi_cli.project import git
from rsi_cli.project.location import Project
from rsi_cli.suites import extents
from rsi_core.errors import SettingsError, TooLarge, UsageError
from rsi_core.harness import section
from rsi_core.judging import names, parts
from rsi_core.judging.judge import Judge, Rules
from rsi_core.limits import MAX_TASK_CHARS
from rsi_core.settings.schema import Settings
from rsi_core.text import count, storable
from rsi_core.text.words import entry_slug
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_git import entries

FILES = "{files}"
HISTORY = 5_000
# A larger commit is a merge of several pieces of work, which no short prompt describes.
MAX_FILES = 20
_NOT_RUN = re.compile(
    r"(?:^|/)(?:_*(?:testdata|fixtures?|mocks|helpers?|support)_*/|(?:conftest|__init__)\.py$)"
)
_PROSE = re.compile(r"\.(?:md|rst|adoc)$", re.I)
_TRAILER = re.compile(r"^(?:[\w-]+-by|change-id): .*\n?", re.I | re.M)


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: list[str]
    message: str
    # Relative to the project's folder.
    paths: list[str]


@dataclass(frozen=True)
class _Committed:
    """A file of a commit, which is read only if it is asked for."""

    root: Path
    blob: str
    is_link: bool

    @classmethod
    def files(cls, root: Path, commit: str) -> dict[str, "_Committed"]:
        listed = entries.of_commit(lambda *args, **_: git.read(root, *args), commit)
        return {
            path: cls(root, entry.oid, entry.mode == "120000")
            for path, entry in listed.items()
            if entry.mode != entries.GITLINK
        }

    @cached_property
    def data(self) -> bytes:
        return git.read(self.root, "cat-file", "blob", self.blob)

    @property
    def link(self) -> str | None:
        return os.fsdecode(self.data) if self.is_link else None


def candidates(here: Project, settings: Settings, check: str, known: Collection[str]) -> Iterator[Task]:
    """Newest first: the commits that changed both code and tests, except those in `known`."""
    for commit in _history(here):
        prompt = storable(_TRAILER.sub("", commit.message)).strip()
        fits = (
            len(commit.parents) == 1 and len(commit.paths) <= MAX_FILES and 0 < len(prompt) <= MAX_TASK_CHARS
        )
        if not (fits and any(map(names.is_test, commit.paths))) or commit.sha in known:
            continue
        there = _Committed.files(here.root, commit.sha)
        # The agent may not change a file that the check depends on, so all such files go into check_files.
        judge = Judge(Rules.of(check.replace(FILES, ""), settings, here.subdir), there)
        tests = [path for path in commit.paths if judge.role(posixpath.join(here.subdir, path))]
        tests += [
            path for path in commit.paths if path not in tests and _is_test_data(here, commit, path, judge)
        ]
        code = [path for path in commit.paths if path not in tests and not extents.NOT_CODE.search(path)]
        kept = [path for path in tests if names.is_test(path) and posixpath.join(here.subdir, path) in there]
        if not (code and kept):
            continue
        # Some runners know a test by its folder alone. With no file at all, a runner would take every test.
        runnable = list(filter(names.is_test_program, kept)) or [
            path for path in kept if names.is_code(path) and not _NOT_RUN.search(path)
        ]
        if FILES in check and not runnable:
            continue
        # With `./`, no file's name is taken for an option.
        named = [f"./{path}" if path.startswith("-") else path for path in runnable]
        yield Task(
            id=f"{entry_slug(prompt.partition(chr(10))[0], 'commit')}-{commit.sha[:7]}",
            prompt=prompt,
            check=check.replace(FILES, shlex.join(named)),
            ref=commit.parents[0],
            check_ref=commit.sha,
            check_files=["/" + re.sub(r"[\\*?\[\]]| $", r"\\\g<0>", path) for path in tests],
        )


def with_enough_said(here: Project, tasks: Iterable[Task], thin: list[str]) -> Iterator[Task]:
    """The tasks whose prompts can be acted on. The ids of the others are added to `thin`."""
    for task in tasks:
        if extents.is_thin(task.prompt, extents.of(here, task)):
            thin.append(task.id)
        else:
            yield task


def _is_test_data(here: Project, commit: Commit, path: str, judge: Judge) -> bool:
    """A data file that only tests mention belongs to the check, since no agent could guess its content."""
    name = posixpath.basename(path)
    if names.is_code(path) or parts.is_build_file(path) or "." not in name[1:] or _PROSE.search(name):
        return False
    found = git.ask(here.root, "grep", "-lzFI", "-e", name, commit.sha) or ""
    users = [each.partition(":")[2] for each in found.split("\0")[:-1] if not _PROSE.search(each)]
    return bool(users) and all(judge.role(each) == "test" for each in users)


def _history(here: Project) -> Iterator[Commit]:
    if not (here.in_git and git.commit(here.root, "HEAD")):
        raise UsageError("Mining needs a git repository with commits. Write the suite by hand instead.")
    selection = (f"-{HISTORY}", "--no-merges", "--no-renames", "--relative", "--name-only")
    form = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%x00%x00%H%x00%P%x00%B")
    log = git.read(here.folder, "log", *selection, *form, "--", ".")
    for entry in re.split(r"\0\0(?=[0-9a-f]{40,64}\0)", log.decode(errors="replace"))[1:]:
        sha, parents, message, *paths = entry.split("\0")
        yield Commit(
            sha, parents.split(), message, [path.removeprefix("\n") for path in paths if path.strip()]
        )


def addition(file: Path, tasks: Sequence[Task]) -> bytes:
    """What to append for these tasks. Raises if the file could not be read afterwards."""
    old = file.read_bytes() if file.exists() else b""
    gap = b"" if not old else b"\n" if old.endswith(b"\n") else b"\n\n"
    new = (gap + suite.render(tasks).encode()).replace(b"\n", section.line_end(old))
    try:
        suite.parse(old + new, file)
    except TooLarge:
        raise TooLarge(
            f"{file} has no room for {count(len(tasks), 'further task')}. Ask for fewer."
        ) from None
    except SettingsError:
        raise SettingsError(
            f"No task can be added to {file} as it is written. Begin each of its tasks with [[task]], in lower case."
        ) from None
    return new


def append(file: Path, tasks: Sequence[Task]) -> None:
    """Add tasks to a suite, and leave its earlier bytes as they are."""
    new = addition(file, tasks)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as out:
        out.write(new)


def keep(file: Path, tasks: Sequence[Task]) -> int:
    """Add the tasks of a long run, during which the file may have changed. Returns how many the suite then has."""
    try:
        known = {task.id for task in suite.read(file)} if file.exists() else set()
        if new := [task for task in tasks if task.id not in known]:
            append(file, new)
    except (UsageError, OSError) as error:
        if not tasks:
            raise
        # In the project, an agent could read the fixes.
        handle, spare = tempfile.mkstemp(prefix="rsi-tasks-", suffix=".toml")
        with open(handle, "wb") as out:
            out.write(suite.render(tasks).encode())
        raise SettingsError(
            f"{error}\nThe run made {count(len(tasks), 'task')}, now saved in {spare}. Once {file} can take more, "
            "copy that file's text to its end. `--suite` can also name that file."
        ) from None
    return len(known) + len(new)
