"""Which of a project's files no editor may read: suites, their hidden checks, exported histories and `.env` files."""

import os
import posixpath
import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from rsi_core.harness.file_names import is_private
from rsi_core.harness.layout import EXPORT_ARCHIVES, EXPORT_MARKER, is_suite
from rsi_core.limits import MAX_SUITE_BYTES
from rsi_core.repositories.snapshot import inside
from rsi_core.settings import places
from rsi_core.text import globs
from rsi_core.wire.requests import HiddenChecks

_TASK_KEYS = [re.compile(rf"\b{key}[\"']?[ \t]*=".encode()) for key in ("prompt", "check")]
_OPENS_WITH_TASK = re.compile(r"(?:\s|#.*\n|(?!))*+\[\[\s*task\s*\]\]", re.I)
_CHECK_FILES = re.compile(
    r"""\bcheck_files["']?\s*=\s*(\[(?:"(?:\\.|[^"\\]|(?!))*+"|'[^']*'|#.*|[^\]"'#]|(?!))*+\])""", re.I
)
_ENV_EXAMPLES = (".example", ".sample", ".template", ".dist")


def default_suites(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """The default suites that `paths` have or link to, each with the path of its bytes. A snapshot has neither."""
    suites = [path for path in paths if is_suite(path) or posixpath.basename(path) == places.FOLDER]
    named = (
        path if is_suite(path) else posixpath.join(posixpath.dirname(path), places.SUITE) for path in suites
    )
    return {
        path: os.path.relpath(os.path.realpath(root / path), root.resolve())
        for path in sorted(named)
        if os.path.isfile(root / path)
    }


def checks_of_default_suites(root: Path, paths: Iterable[str]) -> list[HiddenChecks]:
    # A default suite lies one folder below the project's.
    return [
        checks
        for path in default_suites(root, paths)
        for checks in _checks(_head(root / path), [posixpath.dirname(posixpath.dirname(path))])
    ]


def withheld(
    root: Path, paths: Collection[str], subdir: str, known: Sequence[HiddenChecks], include: Sequence[str]
) -> set[str]:
    """Those of the `paths` under `root` that editors must not get.

    `known` are the checks of suites that are not among the files, and `include` is the setting of that name.
    """
    found, checks = set(), list(known)
    for path in paths:
        if (root / path).is_symlink():
            continue
        if _is_suite(path, data := _head(root / path)):
            found.add(path)
            # Nothing says which project of a monorepo a suite at a custom path belongs to.
            above = (str(folder) for folder in PurePosixPath(path).parents[:-1])
            checks += _checks(data, {"", subdir, *above})
        elif path.lower().endswith(EXPORT_ARCHIVES) and _is_exported_archive(root / path):
            found.add(path)
    found |= _exported_folders(paths, subdir)
    for each in checks:
        found |= matching(each.patterns, each.folder, paths)
    private = set(filter(is_private, paths))
    found |= {path for path in private if not path.endswith(_ENV_EXAMPLES)}
    found |= matching(include, subdir, private)
    # The bytes of a withheld link lie at its target.
    targets = (inside(root, root / path) for path in found if (root / path).is_symlink())
    return found | {os.path.relpath(real, root.resolve()) for real in targets if real and real.is_file()}


def _head(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(MAX_SUITE_BYTES)


def _is_suite(path: str, data: bytes) -> bool:
    """A suite can have any name, and one with a mistake in it still gives its tasks away."""
    lowered = data.lower()
    if not (b"task" in lowered and all(key.search(lowered) for key in _TASK_KEYS)):
        return False
    text = data.decode("utf-8-sig", errors="replace")
    try:
        return any(
            key.lower() == "task" and isinstance(value, list) for key, value in tomllib.loads(text).items()
        )
    except (tomllib.TOMLDecodeError, RecursionError):
        return path.lower().endswith(".toml") or bool(_OPENS_WITH_TASK.match(text))


def _checks(suite: bytes, folders: Collection[str]) -> Iterator[HiddenChecks]:
    """Each pattern of `check_files` is read by itself, so that a mistake elsewhere in the suite exposes none."""
    for array in dict.fromkeys(_CHECK_FILES.findall(suite.decode(errors="replace"))):
        with suppress(tomllib.TOMLDecodeError, RecursionError, ValidationError):
            listed = tomllib.loads(f"patterns = {array}")["patterns"]
            patterns = [each for each in listed if isinstance(each, str) and globs.is_valid(each)]
            yield from [HiddenChecks(folder=folder, patterns=patterns) for folder in folders]


def matching(patterns: Sequence[str], folder: str, paths: Iterable[str]) -> set[str]:
    spec, top = globs.spec(patterns), posixpath.join(folder, "")
    return {path for path in paths if path.startswith(top) and spec.match_file(path.removeprefix(top))}


def _exported_folders(paths: Collection[str], subdir: str) -> set[str]:
    found: set[str] = set()
    for folder in (posixpath.dirname(path) for path in paths if posixpath.basename(path) == EXPORT_MARKER):
        # An export into the project's own folder lies among the project's files.
        shared = PurePosixPath(subdir).is_relative_to(folder)
        own = [f"/{EXPORT_MARKER}", "/INDEX.md", "/_runs/", "/*/*/history/", "/*/*/EXPERIENCE.md"]
        found |= matching(own if shared else ["*"], folder, paths)
    return found


def _is_exported_archive(file: Path) -> bool:
    with suppress(tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError):
        if file.suffix.lower() == ".zip":
            with zipfile.ZipFile(file) as zipped:
                return EXPORT_MARKER in map(posixpath.basename, zipped.namelist())
        with tarfile.open(file) as archive:
            return any(posixpath.basename(member.name) == EXPORT_MARKER for member in archive)
    return False
