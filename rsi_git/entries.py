"""What one repository has at each path, in a commit or in its working tree."""

import hashlib
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rsi_core.harness.file_names import GENERATED, is_private
from rsi_core.repositories.snapshot import is_reachable
from rsi_git.repository import Git, Repository, records, settings

GITLINK = "160000"


@dataclass(frozen=True, slots=True)
class Entry:
    # Both are empty for a file that git does not track.
    mode: str = ""
    oid: str = ""
    # An `edited` file is read from the working tree and converted as if it had been committed.
    # A `loose` one is copied from there as it is.
    state: Literal["stored", "edited", "loose"] = "stored"


@dataclass
class Listing:
    repository: Repository
    entries: dict[str, Entry]
    # The commit that most stored entries come from. A new repository has none.
    commit: str | None
    # The repository's path within the outermost repository. Unless it is empty, it ends with a slash.
    prefix: str = ""
    # The working tree, if that is what was listed.
    folder: Path | None = None

    def settings_in(self, path: str) -> dict[str, str]:
        """What a file in git's format for settings holds, such as `.gitmodules`. It may not include another file."""
        if (entry := self.entries.get(path)) is None:
            return {}
        source = f"--blob={entry.oid}" if entry.state == "stored" else f"--file={self.folder}/{path}"
        return settings(self.repository.git, "--no-includes", source)


def of_commit(git: Git, commit: str) -> dict[str, Entry]:
    entries = {}
    for record in records(git("ls-tree", "-rz", "--full-tree", commit)):
        about, _, path = record.partition("\t")
        mode, _, oid = about.split()
        entries[path] = Entry(mode, oid)
    return entries


def of_working_tree(
    git: Git, folder: Path, included: Callable[[str], bool] | None
) -> tuple[dict[str, Entry], list[str]]:
    """The files that git tracks or would track, less secrets, plus those `included`; and the untracked repositories.

    Git reports no change to a file that a sparse checkout lacks or whose edits it was told to overlook, which
    are often local secrets. Such a file therefore has its stored content.
    """
    entries = {}
    for record in records(git("ls-files", "-z", "--stage")):
        about, _, path = record.partition("\t")
        mode, oid, _ = about.split()
        entries[path] = Entry(mode, oid)
    changed = set(records(git("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")))
    mixed = _stored_with_mixed_endings(git) if changed else set()
    for path in changed:
        entry, file = entries.pop(path), folder / path
        if _is_file(folder, path):
            untouched = _has_mode(file, entry) and (
                _is_unconverted(file, entry) or (path in mixed and _is_as_checked_out(git, path, file, entry))
            )
            entries[path] = entry if untouched else replace(entry, state="edited")
        elif entry.mode == GITLINK and is_reachable(folder, path):
            entries[path] = entry

    generated = (f"--exclude={name}" for name in GENERATED)
    others = records(git("ls-files", "-z", "--others", "--exclude-standard", *generated))
    entries |= {
        path: Entry(state="edited") for path in others if not is_private(path) and _is_file(folder, path)
    }
    if included:
        ignored = filter(included, records(git("ls-files", "-z", "--others")))
        entries = {path: Entry(state="loose") for path in ignored if _is_file(folder, path)} | entries
    return entries, [path.removesuffix("/") for path in others if path.endswith("/")]


def _is_file(folder: Path, path: str) -> bool:
    return is_reachable(folder, path) and ((folder / path).is_symlink() or (folder / path).is_file())


def _has_mode(file: Path, entry: Entry) -> bool:
    mode = os.lstat(file).st_mode
    return stat.S_ISREG(mode) and entry.mode == ("100755" if mode & 0o100 else "100644")


def _is_unconverted(file: Path, entry: Entry) -> bool:
    """Git calls a file changed if it was committed with line endings that its attributes now forbid."""
    start = hashlib.new("sha1" if len(entry.oid) == 40 else "sha256", b"blob %d\0" % file.stat().st_size)
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: start).hexdigest() == entry.oid


def _stored_with_mixed_endings(git: Git) -> set[str]:
    listed = records(git("ls-files", "-z", "--modified", "--eol"))
    return {record.partition("\t")[2] for record in listed if record.startswith("i/mixed")}


def _is_as_checked_out(git: Git, path: str, file: Path, entry: Entry) -> bool:
    """Git converts mixed line endings as it writes a file, and cannot convert them back."""
    return git("cat-file", "--filters", f"--path={path}", entry.oid) == file.read_bytes()
