"""The files of the user's working tree and of its commits, as a run gets them."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from rsi_cli.project import git
from rsi_cli.project.local_repository import LocalRepository, Stores, is_checked_out
from rsi_cli.project.location import Project
from rsi_core.errors import UsageError
from rsi_core.harness import extent
from rsi_core.harness.file_names import GENERATED, is_off_surface
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import Surface
from rsi_core.repositories.snapshot import inside, is_reachable, is_vacant, leaves
from rsi_core.settings import places
from rsi_core.text import one_line
from rsi_git import entries, harness, lfs
from rsi_git.repository import Submodule, records
from rsi_git.tree import Tree, is_within, overlapping


@dataclass
class Files:
    """Nothing here changes the checkout, although git may download what a partial clone or Git LFS lacks."""

    project: Project
    # Which of the files that git would not track belong to the working tree.
    included: Callable[[str], bool] | None = None

    @cached_property
    def working_tree(self) -> Tree:
        root = self.project.root
        if self.project.in_git:
            return self._working_tree(root, git.folder(root, "--git-dir"), "")
        self.require_project()
        tree = self._working_tree(root, self._empty_repository, "")
        return replace(tree, entries=dict.fromkeys(tree.entries, entries.Entry(state="loose")))

    def require_project(self) -> None:
        if self._holds_home and not self.project.in_git:
            raise UsageError(f"{self.project.root} is not a project. Go into the folder of one first.")

    def nested(self, layout: Layout) -> list[str]:
        """The paths that may be nested files. Git may ignore such a file, but not the folder that it is about."""
        project = self.project
        if not layout.nested_names or (self._holds_home and not project.in_git):
            return []
        names = (*layout.nested_names, *(f"{top}/**" for top in layout.nested_tops))
        ways = {str(way) for name in names for way in (name, *PurePosixPath(name).parents[:-1])}
        options = ["-z", "--cached", "--others", "--exclude-standard", "--full-name"]
        # These override every ignore file, and the last one that matches wins.
        options += [f"--exclude={pattern}" for pattern in (*(f"!**/{way}" for way in ways), *GENERATED)]
        patterns = (f":(glob)**/{name}" for name in names)
        return self._list(project.folder, *options, *patterns)

    def names(self) -> tuple[list[str], list[str]]:
        """Every path that no `.gitignore` covers, from the repository's root, without those inside submodules.

        The second list has those of them that are no readable file.
        """
        if self._holds_home and not self.project.in_git:
            return [], []
        root = self.project.root
        options = ["--exclude-per-directory=.gitignore", *(f"--exclude={name}" for name in GENERATED)]
        # Each record is a tag and a path. For a file that git tracks, its mode and more come between them.
        listed = self._list(root, "-z", "-t", "--stage", "--deleted", "--others", *options)
        paths, deleted, doubtful = set(), set(), set()
        for record in listed:
            path = record[2:].rstrip("/") if record[0] == "?" else record.partition("\t")[2]
            paths.add(path)
            if record[0] == "R":
                deleted.add(path)
            elif not record.startswith("H 100"):
                doubtful.add(path)
        return sorted(paths - deleted), [
            path for path in doubtful - deleted if not os.path.isfile(root / path)
        ]

    def grep(self, texts: Collection[str]) -> str:
        """The lines of code that hold any of the texts."""
        # It is slow to import, and only linting needs it.
        from rsi_git.searching import in_code

        found = git.grep(self.project.root, texts, *in_code("--untracked"), **self._variables)
        return found.decode(errors="replace")

    def _list(self, folder: Path, *arguments: str) -> list[str]:
        return records(git.read(folder, "ls-files", *arguments, stdin=b"", **self._variables))

    @property
    def _variables(self) -> dict[str, str]:
        if self.project.in_git:
            return {}
        return {"GIT_DIR": str(self._empty_repository), "GIT_WORK_TREE": str(self.project.root)}

    def commit(self, commit: str) -> Tree:
        root = self.project.root
        repository = LocalRepository(self._stores, git.folder(root, "--git-dir"), root, may_fetch=True)
        return Tree.of_commit(repository, commit)

    @contextmanager
    def written(self, tree: Tree, paths: Collection[str]) -> Iterator[tuple[Path, list[str]]]:
        """A temporary folder with some of a tree's files, and notes for the user."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            notes = tree.write(folder := Path(name), paths)
            self._bring_links_in(folder)
            yield folder, notes

    def add_from_disk(self, folder: Path, paths: Collection[str]) -> None:
        """Copy files that git may ignore, unless the folder has something at their path or on the way to it."""
        root = self.project.root
        for path in paths:
            target, source = folder / path, root / path
            if is_vacant(target) and is_reachable(root, path) and (source.is_symlink() or source.is_file()):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target, follow_symlinks=False)
        self._bring_links_in(folder)

    def harnesses(self, ref: str) -> tuple[Surface, Surface]:
        """The harness at a commit and in the working tree, made in the same way.

        What git ignores can be in no commit. It is not part of the change, so both sides get it.
        """
        if not (commit := self.project.in_git and git.commit(self.project.root, ref)):
            raise UsageError(
                f'"{ref}" is no commit of this checkout. In a shallow clone, fetch it first: '
                "`git fetch --depth=1 origin BRANCH` names a branch's newest commit FETCH_HEAD."
            )
        sides = (self.commit(commit), False), (self.working_tree, True)
        old, new = (self._harness(*side) for side in sides)
        # A document that only one side imports is still a file of the other side's project.
        imported = [{path for path in each.files if each.component(path) == "import"} for each in (old, new)]
        if documents := imported[0] ^ imported[1]:
            old, new = (self._harness(*side, documents) for side in sides)
        return old, new

    def changed_since(self, ref: str) -> list[str]:
        """Which of the repository's own files differ between a commit and the working tree. `ref` must exist."""
        old, new = self.commit(str(git.commit(self.project.root, ref))).entries, self.working_tree.entries
        return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))

    def require_harness_on_disk(self, found: Surface) -> None:
        """The host, the settings and an adoption go by the files on disk, so git must have put them all there."""
        if not self.project.in_git:
            return
        project, settings = self.project, (self.project.layout.settings, places.SETTINGS)
        folder, whole = harness.write(self.working_tree, self._scratch, project.subdir, project.layout)
        # An ignored rules file may hide the one that git has.
        # A sparse checkout may lack the folders that nested files are about.
        tracked = [
            path for path in whole.files if path != whole.rules and not extent.is_nested(whole.layout, path)
        ]
        own = [path for path in (whole.rules, *settings) if (folder / project.subdir / path).is_file()]
        missing = [path for path in (*own, *tracked) if not (project.folder / path).exists()]
        missing += [
            path
            for path, file in found.files.items()
            if whole.files.get(path, file) != file and lfs.pointer_in(project.folder / path)
        ]
        if missing:
            raise UsageError(
                f"Git has not checked out these files of the harness: {one_line(', '.join(missing), 300)}. "
                "For a submodule, run `git submodule update --init --recursive`; for a sparse checkout, "
                "`git sparse-checkout add FOLDER`; for Git LFS, `git lfs pull`. A link needs core.symlinks."
            )

    @cached_property
    def _scratch(self) -> Path:
        # The folder is deleted with this object.
        self._temporary = tempfile.TemporaryDirectory(prefix="rsi-")
        return Path(self._temporary.name).resolve()

    @property
    def _holds_home(self) -> bool:
        return Path.home().resolve().is_relative_to(self.project.root)

    @cached_property
    def _empty_repository(self) -> Path:
        """It lets git apply the ignore files of a folder that is no repository."""
        git.read(empty := Path(tempfile.mkdtemp(dir=self._scratch)), "init", "--bare", "--template=")
        return empty

    @cached_property
    def _stores(self) -> Stores:
        return Stores(self.project.root, self._scratch)

    def _working_tree(self, folder: Path, git_dir: Path, prefix: str) -> Tree:
        repository, wanted = LocalRepository(self._stores, git_dir, folder, may_fetch=False), self.included
        included = (lambda path: wanted(prefix + path)) if wanted else None
        found, nested = entries.of_working_tree(repository.git, folder, included)
        head = git.commit(folder, "HEAD") if self.project.in_git else None
        return Tree(repository, found, head, prefix, folder, nested, self._checked_out)

    def _checked_out(self, module: Submodule) -> Tree | None:
        if not is_checked_out(folder := self.project.root / module.path):
            return None
        return self._working_tree(folder, git.folder(folder, "--git-dir"), f"{module.path}/")

    def _harness(self, tree: Tree, is_working: bool, documents: Collection[str] = ()) -> Surface:
        project, amend = self.project, partial(self._add_untracked, nested=is_working)
        ignored = set(self.nested(project.layout)) - self.working_tree.entries.keys()
        return harness.write(
            tree, self._scratch, project.subdir, project.layout, amend, documents, ignored
        ).surface

    def _add_untracked(self, folder: Path, tops: Collection[str], *, nested: bool) -> None:
        """An untracked repository shows in `git status`, so it is a change like any other new folder."""
        root, known = self.project.root, self.working_tree.files(tops)
        new = [tree.prefix + path for tree in self.working_tree.parts(tops) for path in tree.nested]
        unknown = (path for path in _on_disk(root, "", overlapping(tops)) if path not in known)
        self.add_from_disk(
            folder, [path for path in unknown if nested or not any(is_within(path, top) for top in new)]
        )

    def _bring_links_in(self, folder: Path) -> None:
        """A link may reach a file of the project by way of the checkout's own location."""
        root = self.project.root
        for parent, folders, files in os.walk(folder):
            for link in (Path(parent, name) for name in (*folders, *files)):
                if link.is_symlink() and leaves(
                    path := str(link.relative_to(folder)), text := os.readlink(link)
                ):
                    there = (root / path).parent
                    if target := inside(root, there / text):
                        link.unlink()
                        link.symlink_to(os.path.relpath(target, there))


def _on_disk(root: Path, folder: str, is_wanted: Callable[[str], bool]) -> Iterator[str]:
    for name in os.listdir(root / folder):
        path = folder + name
        if is_off_surface(name) or not is_wanted(path):
            continue
        if (root / path).is_symlink() or (root / path).is_file():
            yield path
        elif (root / path).is_dir():
            yield from _on_disk(root, f"{path}/", is_wanted)
