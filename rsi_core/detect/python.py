"""Python projects. A probe's copy lacks the user's virtual environment, so `setup` makes its own `.venv`."""

import configparser
import shlex
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.detect.findings import Codebase, Proposal, Toolchain, load, searchable, table

PYTHON = ".venv/bin/python"
CREATE = "python3 -m venv .venv"
POETRY_IN_PROJECT = "POETRY_VIRTUALENVS_IN_PROJECT=true"
ACTIVATE = ". .venv/bin/activate && "
UV_RUN = "uv run --no-sync "
MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
TESTS = ("test_*.py", "*_test.py", "tests.py", "*/test_*.py", "*/*_test.py", "*/tests.py")
NESTED_TESTS = ("test*/**/test*.py", "test*/**/*_test.py", "*/tests/**/test*.py", "src/**/test_*.py")
# Names for what the tests need. The second kind tends to bring much else, so it is the second choice.
PURPOSES = (("test", "tests", "testing"), ("dev", "develop", "development"))
REQUIREMENTS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)


@dataclass(frozen=True)
class Needs:
    """The optional dependencies that a project declares for its tests."""

    extras: dict[str, Any]
    groups: dict[str, Any]
    files: dict[str, str]


def detect(code: Codebase) -> Toolchain | None:
    folder = code.folder
    pyproject = load(folder / "pyproject.toml", tomllib.loads)
    needs = _needs(folder, pyproject)
    declared = [name for name in (*MANIFESTS, "requirements.txt", *needs.files) if (folder / name).is_file()]
    if not declared:
        return None

    if lock := _uv_lock(code):
        toolchain = _uv(code, lock, needs)
    elif (folder / "poetry.lock").is_file() or table(pyproject, "tool", "poetry"):
        toolchain = _poetry(folder, pyproject, needs)
    else:
        toolchain = _pip(folder, pyproject, needs, declared)
    has_tests = any(any(folder.glob(pattern)) for pattern in TESTS + NESTED_TESTS)
    return toolchain if has_tests else Toolchain(None, toolchain.setup)


def _needs(folder: Path, pyproject: dict[str, Any]) -> Needs:
    extras = table(pyproject, "project", "optional-dependencies") or table(
        load(folder / "setup.cfg", _ini), "options.extras_require"
    )
    for names in PURPOSES:
        paths = [pattern.format(name) for name in names for pattern in REQUIREMENTS]
        needs = Needs(
            extras=_only(names, extras),
            groups=_only(names, table(pyproject, "dependency-groups")),
            files={path: searchable(folder / path) for path in paths if (folder / path).is_file()},
        )
        if needs.extras or needs.groups or needs.files:
            break
    return needs


def _uv_lock(code: Codebase) -> Path | None:
    for place in code.upwards:
        shared = "[tool.uv.workspace]" in searchable(place / "pyproject.toml")
        if (place == code.folder or shared) and (place / "uv.lock").is_file():
            return place / "uv.lock"
    return None


def _uv(code: Codebase, lock: Path, needs: Needs) -> Toolchain:
    flags = ["--frozen"] if code.reaches_probes(lock) else []
    flags += _each("--extra", needs.extras) + _each("--group", needs.groups)
    return Toolchain(
        _verifier(code.folder, f"{UV_RUN}python", pytest="pytest" in searchable(lock)),
        Proposal(shlex.join(["uv", "sync", *flags]), "found uv.lock"),
    )


def _poetry(folder: Path, pyproject: dict[str, Any], needs: Needs) -> Toolchain:
    groups = table(pyproject, "tool", "poetry", "group")
    optional = [
        name for name in _only(PURPOSES[0] + PURPOSES[1], groups) if table(groups, name).get("optional")
    ]
    install = shlex.join(["poetry", "install", *_each("--extras", needs.extras), *_each("--with", optional)])
    return Toolchain(
        _verifier(folder, PYTHON, pytest="pytest" in str(pyproject)),
        Proposal(f"{POETRY_IN_PROJECT} {install}", "the project uses Poetry"),
    )


def _pip(folder: Path, pyproject: dict[str, Any], needs: Needs, declared: list[str]) -> Toolchain:
    wanted = _each("-r", [name for name in declared if name not in MANIFESTS]) + _each(
        "--group", needs.groups
    )
    if "project" in pyproject or "build-system" in pyproject or "setup.py" in declared:
        wanted += ["-e", f".[{','.join(needs.extras)}]" if needs.extras else "."]
    # pytest also runs unittest's tests, but not Django's without a plugin.
    pytest = not (folder / "manage.py").is_file() or any(
        "pytest" in searchable(folder / name) for name in declared
    )
    if pytest and "pytest" not in str(needs):
        wanted.append("pytest")

    install = f"{PYTHON} -m pip install"
    steps = [CREATE]
    if needs.groups:
        steps.append(f"{install} 'pip>=25.1'")  # The first version that knows --group.
    if wanted:
        steps.append(f"{install} {shlex.join(wanted)}")
    setup = Proposal(" && ".join(steps), f"found {', '.join(declared)}")
    return Toolchain(_verifier(folder, PYTHON, pytest), setup)


def _verifier(folder: Path, python: str, pytest: bool) -> Proposal:
    if pytest:
        return Proposal(f"{python} -m pytest", "found Python tests")
    if (folder / "manage.py").is_file():
        return Proposal(f"{python} manage.py test", "found Django's manage.py")
    # Discovery does not enter a folder that is no package.
    loose = (folder / "tests").is_dir() and not (folder / "tests/__init__.py").is_file()
    start = " -s tests" if loose else ""
    return Proposal(
        f"{python} -m unittest discover{start}", "found Python tests, and pytest is no dependency"
    )


def _ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def _only(names: Collection[str], named: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in named.items() if name.lower() in names}


def _each(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
