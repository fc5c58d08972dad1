"""The user's repository, and where the commits of its submodules are found."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rsi_cli import output
from rsi_cli.project import git
from rsi_core.errors import RsiError, UsageError
from rsi_core.text import one_line
from rsi_git import submodules
from rsi_git.repository import Git, Pointer, Submodule, settings


@dataclass
class Stores:
    """Every repository that may hold a submodule's commit, whatever name and path the submodule has today."""

    root: Path
    scratch: Path
    # Those that were fetched into `scratch`, by address.
    fetched: dict[str, Path] = field(default_factory=dict)
    failures: dict[tuple[str, str], RsiError] = field(default_factory=dict)

    @cached_property
    def kept(self) -> list[Path]:
        """Git keeps a submodule's repository after the submodule is moved, emptied or removed."""
        tops = {git.folder(self.root, option) for option in ("--git-dir", "--git-common-dir")}
        found = [store for top in sorted(tops) for store in _repositories(top / "modules")]
        # A repository that was cloned first and added later keeps its own `.git`.
        return list(dict.fromkeys([*found, *_checked_out(self.root)]))


def _repositories(folder: Path) -> Iterator[Path]:
    if (folder / "HEAD").is_file():
        yield folder
        yield from _repositories(folder / "modules")
    elif folder.is_dir():
        for child in sorted(folder.iterdir()):
            yield from _repositories(child)


def _checked_out(folder: Path) -> Iterator[Path]:
    for record in git.records(folder, "ls-files", "--stage"):
        if record.startswith("160000") and is_checked_out(child := folder / record.partition("\t")[2]):
            yield (store := git.folder(child, "--git-dir"))
            yield from _repositories(store / "modules")
            yield from _checked_out(child)


def is_checked_out(folder: Path) -> bool:
    return not folder.is_symlink() and (folder / ".git").exists()


@dataclass(frozen=True)
class LocalRepository:
    stores: Stores
    git_dir: Path
    # None if it is not checked out.
    work_tree: Path | None
    # For the working tree, what the user has not checked out is not downloaded unasked.
    may_fetch: bool

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        # The working tree that a submodule's settings name may be gone.
        folder = self.work_tree or self.stores.scratch
        place = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": self.git_dir / "index"}
        variables = {name: os.fspath(path) for name, path in place.items()} | dict(env or {})
        return git.read(folder, *args, stdin=stdin, **variables)

    def submodule(self, module: Submodule) -> "LocalRepository | None":
        folder = self.stores.root / module.path
        if module.optional and not is_checked_out(folder):
            return None
        likely_first = sorted(self.stores.kept, key=lambda store: not store.as_posix().endswith(module.name))
        for store in [*likely_first, *self.stores.fetched.values()]:
            if submodules.holds((found := self._at(store)).git, module.commit):
                return found
        skip = f"If no task needs it, run `git config submodule.{module.name}.update none`."
        if not self.may_fetch:
            raise UsageError(
                f"The submodule {module.path} is not checked out. "
                f"Run `git submodule update --init --recursive`. {skip}"
            )
        try:
            return self._fetch(module)
        except RsiError as error:
            raise UsageError(
                f"This checkout lacks the commit {module.commit[:12]} of the submodule {module.path}, and cannot "
                f"fetch it. Run `git config submodule.{module.name}.url URL` with an address that has it. "
                f"{skip} {one_line(str(error), 500)}"
                if module.url
                else f"The repository in {module.path} lacks the commit {module.commit[:12]}. Fetch it there."
            ) from None

    def lfs(self, url: str | None, pointers: Collection[Pointer]) -> Git:
        """The checkout is the user's own, so Git LFS finds its server as it always does there."""
        return self.git

    def check_filter(self, name: str, path: str) -> None:
        """Git has run the user's filters on this repository's files already."""

    def _fetch(self, module: Submodule) -> "LocalRepository":
        own, stores = settings(self.git), self.stores
        parent = own.get("remote.origin.url") or str(self.work_tree or self.git_dir)
        named = own.get(f"submodule.{module.name}.url")
        if not (url := named or submodules.absolute(module.url, parent)):
            raise UsageError("It has no address.")
        if earlier := stores.failures.get((url, module.commit)):
            raise earlier
        if url not in stores.fetched:
            output.progress(f"Fetching the submodule {module.path}, which this checkout lacks.")
            stores.fetched[url] = Path(tempfile.mkdtemp(dir=stores.scratch))
            new = self._at(stores.fetched[url])
            submodules.create(lambda *args, **_: git.read(new.git_dir, *args), module.commit)
            new.git("config", "--", "remote.origin.url", url)
        found = self._at(stores.fetched[url])

        def run(*args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
            # As in `git submodule`, an address from the project's files may not be a folder or a program.
            return found.git(*args, stdin=stdin, env={"GIT_PROTOCOL_FROM_USER": "1" if named else "0"})

        try:
            submodules.fetch(run, url, module.commit)
        except RsiError as error:
            stores.failures[url, module.commit] = error
            raise
        return found

    def _at(self, store: Path) -> "LocalRepository":
        return LocalRepository(self.stores, store, None, self.may_fetch)
