"""Git LFS: recognising its pointers, and which of them a clone replaces."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rsi_core.errors import MissingProgram, RsiError
from rsi_core.text import globs
from rsi_git.repository import Git, Pointer

# These settings work whether or not the user has run `git lfs install`. `wanted` has chosen the files already.
FILTER = {
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
    "lfs.skipdownloaderrors": "false",
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
}
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)
_LONGEST_POINTER = 1024


def pointer_in(file: Path) -> Pointer | None:
    with file.open("rb") as content:
        found = _POINTER.fullmatch(content.read(_LONGEST_POINTER))
    return Pointer(found[1].decode(), int(found[2])) if found else None


def wanted(paths: Iterable[str], settings: Mapping[str, str]) -> list[str]:
    include, exclude = (
        globs.spec(pattern.strip() for pattern in (settings.get(key) or default).split(","))
        for key, default in (("lfs.fetchinclude", "*"), ("lfs.fetchexclude", ""))
    )
    return [path for path in paths if include.match_file(path) and not exclude.match_file(path)]


def failure(git: Git, names: str, error: RsiError) -> RsiError:
    remedy = "If no task needs them, list them under lfs.fetchexclude, in .lfsconfig or in git's settings."
    try:
        git("lfs", "version")
    except RsiError:
        return MissingProgram(
            f"These files are in Git LFS, and git-lfs is not on PATH: {names}. "
            f"Install it from https://git-lfs.com. {remedy}"
        )
    return RsiError.from_code(error.code, f"Git LFS cannot download all of {names}. {error}\n{remedy}")
