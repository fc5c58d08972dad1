"""What a command goes on to run, as far as the Makefile, the justfile, `package.json` and shell scripts show it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rsi_core.detect import commands, make
from rsi_core.detect.findings import Unreadable, load, searchable, table
from rsi_core.text.shell_syntax import Command, base_name, commands_in, parse

# Their operands are text or files, whatever those are called.
_PLAIN = ("echo", "printf", "cat", "cd", "cp", "ln", "ls", "mkdir", "mv", "rm", "test", "touch")
_RELEASE = re.compile(r"(publish|deploy|upload|push)([-_:.].*)?|release(\.\w+)?|(go|semantic-)releaser?")


def expand(source: str, folder: Path) -> list[Command]:
    """The commands in shell source, followed by those of the tasks and scripts that they name."""
    sources, found = [source], []
    for each in sources:
        for command in commands_in(parse(each)):
            found.append(command)
            sources += [body for body in _bodies(command, folder) if body not in sources]
    return found


def objection(source: str, folder: Path) -> str | None:
    """The command within that must not be tried, because it raises privileges or publishes something."""
    for command in expand(source, folder):
        words = commands.unwrapped(command.words)
        verbs = [] if commands.purpose(words, folder) else [*words[:4], *commands.tasks(words)]
        releases = command.name not in _PLAIN and any(_RELEASE.fullmatch(base_name(word)) for word in verbs)
        if command.elevated or releases:
            return " ".join(["sudo", *command.words] if command.elevated else command.words)
    return None


def _bodies(command: Command, folder: Path) -> Iterator[str]:
    words = commands.unwrapped(command.words)
    names = commands.tasks(words)
    if words[0] in commands.TASK_RUNNERS:
        recipes = make.recipes(folder, words[0])
        yield from (recipes[name] for name in names if name in recipes)
    elif words[0] in commands.NODE_MANAGERS and names:
        with suppress(Unreadable):
            scripts = table(load(folder / "package.json", json.loads), "scripts")
            hooked = (f"{hook}{names[0]}" for hook in ("pre", "", "post"))
            yield from (str(scripts[name]) for name in hooked if name in scripts)
    elif script := commands.script_of(words, folder):
        text = searchable(script)
        if script.suffix == ".sh" or re.match(r"#!.*sh\b", text):
            yield text
