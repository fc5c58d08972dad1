"""Recognising the commands that install a project's dependencies, or run its whole test suite.

Docs and CI files are data, so a command counts only if its program, its verb and its operands are expected ones.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

Purpose = Literal["setup", "verifier"]

TASK_RUNNERS = ("make", "just")
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# Options before the program that `uv run` starts, which take a value.
_UV_VALUED = ("--extra", "--group", "--package", "--python", "--with")
_INSTALL_TASK = re.compile(
    r"(dev[-_:])?(sync|setup|bootstrap|deps|dependencies|install|venv|develop|init)([-_:](dev|deps|tests?|env))?"
)
_TEST_TASK = re.compile(r"(run[-_]?)?(tests?|check)([-_:](all|unit|ci))?|unit[-_]?tests?")
# tox, nox and hatch are missing because they install as they test, and a verifier has no network.
_TESTS = re.compile(
    r"pytest|python -m (pytest|unittest)|(python |\./)manage\.py test|(go|cargo|bun|deno|mix|dotnet|swift) test"
    r"|cargo nextest run|node --test|(npx )?(jest|mocha|vitest)|bundle exec (rspec|rake test|rake spec)"
    r"|(mvn|\./mvnw)( -\S+)*( clean)? (test|verify)|(gradle|\./gradlew)( -\S+)* (test|check)"
)
_INSTALLS = re.compile(
    r"uv sync|(poetry|pdm|bundle|composer) install|npm ci|(npm|pnpm|bun) (install|i)|yarn( install|$|(?= --))"
    r"|go mod download|cargo fetch|mix deps\.get|dotnet restore"
)
_PIP = re.compile(r"(python -m |uv )?pip install")
# These install outside the copy or from elsewhere, run a part of the suite, never end, or rewrite what is checked.
_UNWANTED = re.compile(
    r"-[gkuh]|-run|-bench|-fuzz|-update|--(global|user|system|prefix|target|root|registry|no-editable|no-dev|prod"
    r"|omit|only|no-install|(extra-|default-)?index|find-links|break-system|with\b|watch|update|fix|snapshot|pdb|ui\b"
    r"|inline-snapshot|help|version|collect-only|no-run|grep|lf|last-failed|dry-run|doc\b).*|-DskipTests.*"
)
# A runner that is given only such a folder leaves the project's tests out.
_NO_SUITE = re.compile(r"(\./)?(bench|benchmarks?|perf|docs?|examples?)(/.*)?")
# The options of installers that take a name.
_NAMING = ("--extra", "--extras", "--group", "--with", "--python", "--package", "--filter", "-E", "-G")


def purpose(words: Sequence[str], folder: Path) -> Purpose | None:
    if not all(re.fullmatch(r"[\w ./:=,@+\[\]-]+", word) and "://" not in word for word in words):
        return None
    # Poetry's --with names a group of the project's own.
    if any(_UNWANTED.fullmatch(word) and (words[0], word) != ("poetry", "--with") for word in words):
        return None
    if installs(words, folder):
        return "setup"
    words = unwrapped(words)
    if (rest := _after(_TESTS, words)) is not None:
        folders = [word for word in rest if not word.startswith("-") and os.path.isdir(folder / word)]
        if folders and all(map(_NO_SUITE.fullmatch, folders)):
            return None
        return "verifier" if all(_keeps_the_suite_whole(word, folder) for word in rest) else None
    names = tasks(words)
    if script := script_of(words, folder):
        names = [script.stem] if all(word.startswith("-") for word in words[2:]) else []
    if names and all(map(_INSTALL_TASK.fullmatch, names)):
        return "setup"
    return "verifier" if names and all(map(_TEST_TASK.fullmatch, names)) else None


def installs(words: Sequence[str], folder: Path) -> bool:
    """Whether it installs what the project declares. A README's `pip install NAME` is meant for its users."""
    if (rest := _after(_PIP, words)) is not None:
        paths = [word.partition("[")[0] for word in _operands(rest)]
        return "-i" not in rest and bool(paths) and all(_is_installable(path, folder) for path in paths)
    rest = _after(_INSTALLS, words)
    return rest is not None and not _operands(rest)


def is_installer(words: Sequence[str]) -> bool:
    return _after(_INSTALLS, words) is not None or _after(_PIP, words) is not None


def unwrapped(words: Sequence[str]) -> Sequence[str]:
    """The command that `uv run` or the like starts."""
    if list(words[:2]) not in (["uv", "run"], ["poetry", "run"], ["pdm", "run"]):
        return words
    for index in range(2, len(words)):
        if words[index] == "-m":
            return ["python", *words[index:]]
        if not words[index].startswith("-") and words[index - 1] not in _UV_VALUED:
            return words[index:]
    return words


def tasks(words: Sequence[str]) -> list[str]:
    """The targets or the package script that a command names."""
    names = [word for word in words[1:] if not word.startswith("-")]
    if words[0] in TASK_RUNNERS:
        return [name for name in names if not name.isdigit()]
    if words[0] in NODE_MANAGERS:
        return names[1:] if names[:1] in (["run"], ["run-script"]) else names
    return []


def script_of(words: Sequence[str], folder: Path) -> Path | None:
    """The file of the project that a command runs."""
    interpreted = program(words[0]) in ("sh", "bash", "python", "node") and len(words) > 1
    name = words[1] if interpreted else words[0]
    is_file = (interpreted or "/" in name) and _is_inside(name) and os.path.isfile(folder / name)
    return folder / name if is_file else None


def program(word: str) -> str:
    """One name for `python`, `python3.12` and `.venv/bin/python`."""
    return re.sub(r"^(\./)?\.venv/bin/|(?<=python)[\d.]+$|(?<=pip)3$", "", word)


def _after(start: re.Pattern[str], words: Sequence[str]) -> list[str] | None:
    line = " ".join([program(words[0]), *words[1:]])
    found = start.match(line)
    return line[found.end() :].split() if found and line[found.end() : found.end() + 1] in ("", " ") else None


def _operands(words: Sequence[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and before not in _NAMING]


def _is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in PurePosixPath(path).parts


def _is_installable(path: str, folder: Path) -> bool:
    return path in (".", "./") or (
        path.endswith(".txt") and _is_inside(path) and os.path.isfile(folder / path)
    )


def _keeps_the_suite_whole(word: str, folder: Path) -> bool:
    if word.startswith("-") or word.isdigit() or word in ("discover", "run", "auto", "./..."):
        return True
    return _is_inside(word) and os.path.isdir(folder / word)
