"""Writing one repository's files into a folder. The repository's index and working tree stay as they are."""

import os
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from rsi_core.errors import RsiError
from rsi_core.harness.folder import locate
from rsi_core.repositories.snapshot import check_relative
from rsi_core.text import one_line
from rsi_git import lfs
from rsi_git.entries import Listing
from rsi_git.repository import Git, Pointer, joined, options, settings

_OWN_INDEX = {
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "index.sparse": "false",
}
# What `git check-attr` says of a file that passes through no filter.
NO_FILTER = ("unspecified", "unset", "set", "")
# The project's attributes decide how a file is written, and the user's preferences do not.
DEFAULTS = _OWN_INDEX | {
    "core.autocrlf": "false",
    "core.eol": "lf",
    "core.symlinks": "true",
    "core.attributesFile": os.devnull,
}


def without_filter(name: str) -> dict[str, str]:
    return {f"filter.{name}.{key}": "" for key in ("clean", "smudge", "process", "required")}


class Writer:
    """Files are first written as git stores them, so that their size is known before any filter runs."""

    def __init__(self, listing: Listing, paths: Sequence[str], top: Path, scratch: Path) -> None:
        self._listing, self._top, self._scratch = listing, top, scratch
        self._git, self._entries = listing.repository.git, listing.entries
        self._paths = list(map(check_relative, paths))
        self._tracked = [path for path in paths if self._entries[path].state != "loose"]
        # Git reads attributes from the index, so it holds these whether or not they are written.
        attributes = [
            path
            for path, entry in self._entries.items()
            if posixpath.basename(path) == ".gitattributes" and entry.state != "loose"
        ]
        self._indexed = {path: self._entries[path] for path in (*self._tracked, *attributes)}
        self._env = {"GIT_INDEX_FILE": str(scratch / "index")}
        self._filtered: dict[str, list[str]] = defaultdict(list)
        self._pointers: dict[str, Pointer] = {}

    def sizes(self) -> dict[str, int]:
        self._download_missing()
        stored = [path for path in self._paths if self._entries[path].state == "stored"]
        oids = joined((self._entries[path].oid for path in stored), "\n")
        answers = (
            self._git("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=oids) if oids else b""
        )
        sizes = {}
        for path, answer in zip(stored, answers.splitlines(), strict=True):
            if not answer.isdigit():
                raise RsiError(
                    f"Git lacks the content of {self._named([path])}. Run `git fsck`, or clone again."
                )
            sizes[path] = int(answer)
        sizes |= {
            path: self._in_working_tree(path).lstat().st_size for path in self._paths if path not in sizes
        }
        return {self._listing.prefix + path: size for path, size in sizes.items()}

    def write(self) -> None:
        self._scratch.mkdir()
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._tracked:
            self._fill_index()
            off = {key: value for name in self._drivers for key, value in without_filter(name).items()}
            self._check_out(self._git, self._tracked, off)
            self._find_filtered()
        for path in set(self._paths).difference(self._tracked):
            (target := locate(self._folder, path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._in_working_tree(path), target, follow_symlinks=False)

    def lfs_sizes(self) -> dict[str, int]:
        """The sizes of the LFS objects that `run_filters` will download."""
        found = {path: lfs.pointer_in(self._folder / path) for path in self._filtered.get("lfs", [])}
        self._pointers = {path: pointer for path, pointer in found.items() if pointer}
        return {self._listing.prefix + path: self._pointers[path].size for path in self._downloads}

    def run_filters(self) -> list[str]:
        notes = []
        if self._downloads:
            self._run_lfs()
        if left := [path for path in self._pointers if lfs.pointer_in(self._folder / path)]:
            notes.append(
                f"probes get Git LFS pointers for what the LFS settings exclude: {self._named(left)}"
            )
        for name, paths in self._filtered.items():
            if name != "lfs" and name in self._drivers:
                self._listing.repository.check_filter(name, self._named(paths))
                # Git would write the stored bytes in place of what a failed filter should have made.
                self._check_out_again(self._git, paths, {f"filter.{name}.required": "true"})
            elif name != "lfs" and f"filter.{name}.clean" not in self._settings:
                missing = f'git has no filter "{one_line(name, 40)}" here'
                notes.append(f"{missing}, so probes get these files as they are stored: {self._named(paths)}")
        return notes

    @cached_property
    def _folder(self) -> Path:
        prefix = self._listing.prefix
        return locate(self._top, prefix.removesuffix("/")) if prefix else self._top

    @cached_property
    def _settings(self) -> dict[str, str]:
        return settings(self._git)

    @cached_property
    def _drivers(self) -> set[str]:
        """The filters that git's settings would run on checkout."""
        keys = (key for key, value in self._settings.items() if value and key.startswith("filter."))
        return {
            key.removeprefix("filter.").rpartition(".")[0]
            for key in keys
            if key.endswith((".smudge", ".process"))
        }

    def _in_working_tree(self, path: str) -> Path:
        assert self._listing.folder is not None
        return self._listing.folder / path

    def _named(self, paths: Sequence[str]) -> str:
        return one_line(", ".join(self._listing.prefix + path for path in sorted(paths)), 300)

    def _download_missing(self) -> None:
        """Git would ask the remote of a partial clone for one file at a time."""
        remotes = [
            key.removeprefix("remote.").removesuffix(".promisor")
            for key, value in self._settings.items()
            if key.startswith("remote.") and key.endswith(".promisor") and value == "true"
        ]
        if not (remotes and (commit := self._listing.commit)):
            return
        listed = self._git(
            "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", commit
        )
        missing = {line[1:] for line in listed.decode().split() if line.startswith("?")}
        if not (missing := missing & {entry.oid for entry in self._indexed.values()}):
            return
        fetch = [
            "--no-tags",
            "--no-write-fetch-head",
            "--recurse-submodules=no",
            "--filter=blob:none",
            "--stdin",
        ]
        quiet = {"fetch.negotiationAlgorithm": "noop", "maintenance.auto": "false"}
        try:
            self._git(*options(quiet), "fetch", *fetch, "--", remotes[0], stdin=joined(missing, "\n"))
        except RsiError as error:
            raise RsiError.from_code(
                error.code,
                f"This partial clone lacks files of the commit {commit[:12]}, and cannot download them. "
                f"Make the remote {remotes[0]} reachable, or use a full clone. {error}",
            ) from None

    def _fill_index(self) -> None:
        known = (f"{entry.mode} {entry.oid}\t{path}" for path, entry in self._indexed.items() if entry.oid)
        self._in_folder(self._git, {}, "update-index", "-z", "--index-info", stdin=joined(known))
        if not (edited := [path for path, entry in self._indexed.items() if entry.state == "edited"]):
            return
        # Uncommitted content goes to a separate object folder, so that the repository gains no object.
        own = os.fsdecode(self._git("rev-parse", "--git-path", "objects")).removesuffix("\n")
        (objects := self._scratch / "objects").joinpath("info").mkdir(parents=True)
        (objects / "info/alternates").write_bytes(os.fsencode(self._in_working_tree(own)) + b"\n")
        self._env["GIT_OBJECT_DIRECTORY"] = str(objects)
        values = _OWN_INDEX | without_filter("lfs") | {"core.safecrlf": "false", "core.compression": "0"}
        add = ("update-index", "--add", "--replace", "-z", "--stdin")
        self._git(*options(values), *add, stdin=joined(edited), env=self._env)

    def _find_filtered(self) -> None:
        if not any(posixpath.basename(path) == ".gitattributes" for path in self._indexed):
            return
        ask = ("check-attr", "--cached", "-z", "--stdin", "filter")
        answers = self._in_folder(self._git, {}, *ask, stdin=joined(self._tracked)).split(b"\0")
        for path, name in zip(self._tracked, map(os.fsdecode, answers[2::3]), strict=True):
            if name not in NO_FILTER and not (self._folder / path).is_symlink():
                self._filtered[name].append(path)

    @cached_property
    def _lfs_settings(self) -> dict[str, str]:
        return self._listing.settings_in(".lfsconfig")

    @cached_property
    def _downloads(self) -> list[str]:
        return lfs.wanted(self._pointers, self._lfs_settings | self._settings) if self._pointers else []

    def _run_lfs(self) -> None:
        own = self._lfs_settings
        url = own.get("lfs.url") or own.get("remote.origin.lfsurl")
        # Git LFS installs its hooks wherever it runs.
        values = lfs.FILTER | {"core.hooksPath": str(self._scratch / "hooks")}
        try:
            git = self._listing.repository.lfs(url, {self._pointers[path] for path in self._downloads})
            self._check_out_again(git, self._downloads, values)
        except RsiError as error:
            raise lfs.failure(self._git, self._named(self._downloads), error) from None

    def _check_out_again(self, git: Git, paths: Sequence[str], values: Mapping[str, str]) -> None:
        for path in paths:
            locate(self._folder, path).unlink()
        self._check_out(git, paths, values)

    def _check_out(self, git: Git, paths: Sequence[str], values: Mapping[str, str]) -> None:
        self._in_folder(git, values, "checkout-index", "-z", "--stdin", stdin=joined(paths))

    def _in_folder(self, git: Git, values: Mapping[str, str], *args: str, stdin: bytes) -> bytes:
        # With the user's working tree, git would fall back on today's attributes for an old commit.
        env = {"GIT_WORK_TREE": str(self._folder), "GIT_ATTR_NOSYSTEM": "1", "GIT_LFS_SKIP_SMUDGE": "0"}
        return git(*options({**DEFAULTS, **values}), *args, stdin=stdin, env=self._env | env)
