"""Turning a piece of shell from a project's docs or CI into proposals."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rsi_core.detect import commands
from rsi_core.detect.commands import Purpose
from rsi_core.detect.expansion import expand
from rsi_core.detect.findings import Proposal
from rsi_core.text.shell_syntax import Command, commands_in, parse, text_of

_HARMLESS_VARIABLE = re.compile(
    r"(CI|TZ|NODE_ENV|PYTHONPATH|DJANGO_SETTINGS_MODULE|CGO_ENABLED|RUST_BACKTRACE|UV_FROZEN)=[\w./:-]+"
)


@dataclass(frozen=True)
class Snippet:
    """A code block, a code span or a CI job."""

    # Pieces of shell, each with the folder that it starts in.
    parts: list[tuple[Path, str]]
    reason: str
    # A CI job that runs no tests installs what something else needs, such as a type checker.
    only_with_tests: bool = False


def proposals(snippet: Snippet, folder: Path) -> Iterator[tuple[Purpose, Proposal]]:
    """Its installing commands make one setup together, and each of its testing commands is a verifier."""
    setup: dict[str, list[str]] = {}
    setup_counts = not snippet.only_with_tests
    for start, source in snippet.parts:
        for command in _run_in(folder, start, source):
            if not (words := _as_written(command)):
                continue
            purpose = commands.purpose(command.words, folder)
            if not purpose or not _does_what_its_name_says(command, purpose, folder):
                continue
            if purpose == "verifier":
                setup_counts = True
                yield purpose, Proposal(shlex.join(words), snippet.reason)
            # Two installers of one kind are alternatives, except that pip is often called once for each file.
            elif (kind := _kind(command)) not in setup or "pip" in map(commands.program, words):
                setup.setdefault(kind, []).append(shlex.join(_editable(words)))
    if setup_counts and (lines := dict.fromkeys(line for each in setup.values() for line in each)):
        yield "setup", Proposal(" && ".join(lines), snippet.reason)


def _run_in(folder: Path, start: Path, source: str) -> Iterator[Command]:
    """The commands that would run in `folder`, and not in another that the source changes to."""
    place, cloned = start, False
    for command in commands_in(parse(source)):
        if command.name == "cd":
            target = Path(os.path.normpath(place / "".join(command.arguments[:1])))
            # After a clone, or by a name that is no folder here, the docs mean the checkout itself.
            place, cloned = target if os.path.isdir(target) and not cloned else place, False
        elif "clone" in command.words[:3]:
            cloned = True
        elif place == folder:
            yield command


def _as_written(command: Command) -> list[str] | None:
    """None if it holds a placeholder, or variables that could change what is installed or tested."""
    variables = [text_of(node) for node in command.node.children if node.type == "variable_assignment"]
    parent = command.node.parent
    broken = command.node.has_error or bool(parent and parent.is_error) or bool(command.inputs)
    if broken or command.elevated or not all(map(_HARMLESS_VARIABLE.fullmatch, variables)):
        return None
    return [*variables, *command.words]


def _does_what_its_name_says(command: Command, purpose: Purpose, folder: Path) -> bool:
    """`make install` often installs the product on the machine, and `make check` often only lints."""
    words = commands.unwrapped(command.words)
    script = commands.script_of(words, folder)
    names = [script.stem] if script else commands.tasks(words)
    if names not in (["install"], ["init"], ["check"]) and words[-1] != "setup.py":
        return True
    inner = [each.words for each in expand(shlex.join(words), folder)]
    if purpose == "setup":
        return any(map(commands.is_installer, inner))
    return bool(script) or any("test" in word for each in inner for word in each)


def _kind(command: Command) -> str:
    if commands.program(command.words[0]) in ("uv", "poetry", "pdm", "pip", "python"):
        return "python"
    return "node" if command.name in commands.NODE_MANAGERS else command.name


def _editable(words: list[str]) -> list[str]:
    """After `pip install .` the tests would import that copy, and never see the agent's work."""
    for index, word in enumerate(words):
        if re.fullmatch(r"\./?(\[.*\])?", word) and words[index - 1] not in ("-e", "--editable"):
            return [*words[:index], "-e", *words[index:]]
    return words
