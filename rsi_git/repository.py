"""What the CLI and the workers each supply: a way to run git, and their rules for what it may reach."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol


class Git(Protocol):
    """Runs git in one repository and returns its output. A failure is an RsiError."""

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes: ...


@dataclass(frozen=True)
class Submodule:
    # From the root of the outermost repository.
    path: str
    commit: str
    # As `.gitmodules` has them. Both are empty if it does not list the submodule.
    name: str
    url: str
    # A recursive clone would leave it empty.
    optional: bool


@dataclass(frozen=True)
class Pointer:
    """What git stores in place of a file that is in Git LFS."""

    # The SHA-256 of the file.
    oid: str
    size: int


class Repository(Protocol):
    @property
    def git(self) -> Git: ...

    def submodule(self, module: Submodule) -> "Repository | None":
        """A repository that holds the submodule's commit. None leaves an optional submodule out."""

    def lfs(self, url: str | None, pointers: Collection[Pointer]) -> Git:
        """A git that has these LFS objects or may download them. `url` is the server that `.lfsconfig` names."""

    def check_filter(self, name: str, path: str) -> None:
        """Raise unless a filter from the user's git settings may run on this repository's files."""


def records(output: bytes) -> list[str]:
    return [os.fsdecode(record) for record in output.split(b"\0") if record]


def joined(items: Iterable[str], end: str = "\0") -> bytes:
    return os.fsencode("".join(item + end for item in items))


def settings(git: Git, *flags: str) -> dict[str, str]:
    listed = git("config", "-z", "--list", *flags)
    return {key: value for key, _, value in (record.partition("\n") for record in records(listed))}


def options(values: Mapping[str, str]) -> list[str]:
    """No key may come from a project's files: with an `=` in it, it would set another key."""
    return [word for key, value in values.items() for word in ("-c", f"{key}={value}")]


def command_of(args: Iterable[str]) -> str:
    """The name of the git command, for an error message."""
    return next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
