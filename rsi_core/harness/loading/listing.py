"""What a host says that it has loaded."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rsi_core.record import Record

# A file that is stored with the host files. It maps the name of each skill outside the repository to its path.
OUTSIDE = ".rsi-outside.json"
_OUTSIDE = TypeAdapter(dict[str, str])


class Command(Record):
    # The name of a skill's command begins with `skill:`.
    name: str
    # The file's path from the project's folder: the real one, or the one by which the host has found it.
    path: str


class Listing(Record):
    # Of two commands with one name, the first counts.
    commands: list[Command]
    # None if the host does not print it.
    prompt: str | None
    # The address at which the host would call its model.
    address: str = ""
    # Some hosts show the model only the names of skills.
    describes_skills: bool = True
    # Some hosts strip HTML comments from rules.
    sends_comments: bool = True
    # The names of further commands, whose files the host does not name.
    without_path: list[str] = []

    def after(self, outside: Mapping[str, str]) -> "Listing":
        """The listing with skills added that the host could not see. They take precedence over the others."""
        first = [Command(name=f"skill:{name}", path=path) for name, path in outside.items()]
        return self.model_copy(update={"commands": [*first, *self.commands]})

    @property
    def in_effect(self) -> dict[str, Command]:
        return {command.name: command for command in reversed(self.commands)}


def read_outside(folder: Path) -> dict[str, str]:
    file = folder / OUTSIDE
    with suppress(ValidationError):
        return _OUTSIDE.validate_json(file.read_bytes()) if file.is_file() and not file.is_symlink() else {}
    return {}
