"""Running git for a step."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rsi_core.errors import MissingProgram, Unavailable
from rsi_core.limits import MIB
from rsi_core.text import window
from rsi_git.repository import command_of, records
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.runtime import scratch
from rsi_worker.runtime.lease import Lease

TIMEOUT_SECONDS = 1800
# Files go in and out of git byte for byte, whatever the project's attributes say.
RAW_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


def identity(name: str, email: str) -> dict[str, str]:
    return {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", name), ("EMAIL", email))
    }


IDENTITY = identity("rsi", "rsi@localhost")


# These work only on a repository's own files, and end by themselves.
_PLUMBING = {
    *("cat-file", "check-attr", "checkout-index", "commit-tree", "config", "diff-tree", "for-each-ref"),
    *("hash-object", "init", "ls-tree", "read-tree", "rev-parse", "update-index", "write-tree"),
}


def _works_alone(args: Sequence[str]) -> bool:
    """Whether git starts no other program. Callers name each filter that runs; an empty value turns one off."""
    helpers = (arg for arg in args if arg.startswith(("filter.", "--filters", "--gpg-sign")))
    return command_of(args) in _PLUMBING and all(arg.endswith("=") for arg in helpers)


class GitFailed(Unavailable):
    def __init__(self, message: str, exit_code: int | None) -> None:
        super().__init__(message)
        self.git_exit_code = exit_code


@dataclass(frozen=True)
class Git:
    lease: Lease
    # Turns a command line into the program that runs it in the right folder or sandbox.
    place: Callable[[Sequence[str]], Program]

    @classmethod
    def at(cls, lease: Lease, folder: Path, env: Mapping[str, str]) -> "Git":
        return cls(lease, lambda argv: Program(argv, env, folder))

    def __call__(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        keep: int = 256 * MIB,
        errors: Capture | None = None,
    ) -> bytes:
        quiet = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.autoDetach=false"]
        program = self.place(["git", *quiet, *args])
        program = replace(program, stdin=stdin, env={**program.env, **(env or {}), "LC_ALL": "C"})
        out, errors = Capture(keep), errors or Capture()
        is_brief = not (program.sandboxed or program.limits) and _works_alone(args)
        ended = (processes.run_unwatched if is_brief else processes.run)(
            program, self.lease, TIMEOUT_SECONDS, out, errors
        )
        if ended.exit_code == 0:
            return out.data
        said = ended.killed or window(errors.text.strip(), 1000)
        if ended.exit_code == 127:
            raise MissingProgram(f"The worker cannot run git ({said}). Install it, or put it on PATH.")
        scratch.require_space(said)
        raise GitFailed(f"git {command_of(args)} failed: {said}", ended.exit_code)

    def line(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self(*args, stdin=stdin, env=env)).strip()

    def records(self, command: str, *args: str) -> list[str]:
        return records(self(command, "-z", *args))
