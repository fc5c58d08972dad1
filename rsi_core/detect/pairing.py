"""Fitting a `setup` and a verifier to each other, and to a fresh copy in which only `setup` has the network."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from rsi_core.detect import commands, python
from rsi_core.detect.expansion import expand
from rsi_core.detect.findings import Codebase, Proposal

_NOT_PYTHON = ("go", "cargo", *commands.NODE_MANAGERS)
# Go keeps separate build results for each set of these.
_GO_BUILD_FLAG = re.compile(r"-(race|trimpath|cover|(tags|covermode|coverpkg)=[\w./,]+)")
# Unless CI is set, these wait for changes after the tests have run.
_WATCHER = re.compile(r"\b((react-scripts|craco|react-app-rewired) test|vitest(?! (--)?run))(?!\S)")


@dataclass(frozen=True)
class _WarmUp:
    words: list[str]

    @property
    def proposal(self) -> Proposal:
        """Code that does not compile today may be the agent's task, and must not fail the setup."""
        why = "building the tests once spares each probe that time"
        return Proposal(f"({shlex.join(self.words)} || true)", why)


def fit(
    setup: Proposal | None, verifier: Proposal | None, code: Codebase
) -> tuple[Proposal | None, Proposal | None]:
    """A command that the user gave stays as it is."""
    folder = code.folder
    if setup and not setup.given:
        setup = replace(setup, command=_in_own_environment(setup.command, folder))
    if verifier and not verifier.given:
        command = _activated(_own_tests(verifier.command, code), setup, folder)
        verifier = replace(verifier, command=_run_once(command, folder))
    if verifier and not (setup and setup.given) and (warm_up := _warm_up(verifier.command, folder)):
        setup = Proposal.all_of([setup, warm_up.proposal])
    return setup, verifier


def without_go_warm_up(setup: str, verifier: str, folder: Path) -> str:
    """Without what `fit` adds for this verifier. After a download of the modules, that only fills Go's build cache."""
    if (warm_up := _warm_up(verifier, folder)) and warm_up.words[0] == "go":
        rest = setup.removesuffix(f" && {warm_up.proposal.command}")
        if any(each.words[:3] == ["go", "mod", "download"] for each in expand(rest, folder)):
            return rest
    return setup


def _in_own_environment(setup: str, folder: Path) -> str:
    """Docs take an active virtual environment for granted."""
    inner = [command.words for command in expand(setup, folder)]
    if any("venv" in word for words in inner for word in words) or python.POETRY_IN_PROJECT in setup:
        return setup
    starts = {" ".join(map(commands.program, words[:3])) for words in inner}
    if any(start.startswith("poetry install") for start in starts):
        return f"export {python.POETRY_IN_PROJECT} && {setup}"
    if any(start.startswith(("pip install", "python -m pip")) for start in starts):
        return f"{python.CREATE} && {python.ACTIVATE}{setup}"
    return f"uv venv && {setup}" if "uv pip install" in starts and not _syncs(inner) else setup


def _own_tests(verifier: str, code: Codebase) -> str:
    """pytest would also collect the tests of submodules, which need a setup and a working folder of their own."""
    ignored = [f"--ignore={path}" for path in code.submodules]
    # Where a task runs pytest, the task decides what it collects.
    return re.sub(r"(?<![^\s/])pytest(?!\S)", lambda _: shlex.join(["pytest", *ignored]), verifier, count=1)


def _run_once(verifier: str, folder: Path) -> str:
    watches = any(_WATCHER.search(" ".join(command.words)) for command in expand(verifier, folder))
    return f"export CI=true && {verifier}" if watches and "CI=" not in verifier else verifier


def _activated(verifier: str, setup: Proposal | None, folder: Path) -> str:
    """Let the verifier find what `setup` installed."""
    inner = [command.words for command in expand(verifier, folder)]
    if any(words[:2] == ["uv", "run"] and "--no-sync" not in words for words in inner):
        # Otherwise uv may build the project again, for which it needs the network.
        if verifier.startswith("uv run "):
            return python.UV_RUN + verifier.removeprefix("uv run ")
        return f"UV_NO_SYNC=1 {verifier}"
    first = inner[0][0] if inner else ""
    if not setup or first in (*_NOT_PYTHON, "uv", "poetry", "pdm") or ".venv/" in verifier:
        return verifier
    installing = [command.words for command in expand(setup.command, folder)]
    if _syncs(installing) and verifier.startswith(first):
        return python.UV_RUN + verifier
    makes_venv = any(".venv" in word for words in installing for word in words) or any(
        words[:2] in (["uv", "venv"], ["uv", "sync"]) for words in installing
    )
    return python.ACTIVATE + verifier if makes_venv or python.POETRY_IN_PROJECT in setup.command else verifier


def _syncs(inner: list[list[str]]) -> bool:
    return any(words[:2] == ["uv", "sync"] for words in inner)


def _warm_up(verifier: str, folder: Path) -> _WarmUp | None:
    """What fills the compiler's cache for this verifier, and runs no test whose result could then be remembered."""
    for command in expand(verifier, folder):
        if command.words[:2] == ["go", "test"]:
            line = re.sub(r"-tags ", "-tags=", " ".join(command.words))
            words = re.sub(r"-coverprofile\S*", "-cover", line).split()
            return _WarmUp(["go", "test", *filter(_GO_BUILD_FLAG.fullmatch, words), "-exec=true", "./..."])
        if command.words[:2] == ["cargo", "test"] and commands.purpose(command.words, folder):
            return _WarmUp(["cargo", "test", "--no-run", *command.words[2:]])
    return None
