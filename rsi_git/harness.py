"""Writing only a project's harness, so that no other submodule or large file is fetched for it."""

import os
import posixpath
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from rsi_core.harness.layout import Layout
from rsi_core.repositories.snapshot import inside
from rsi_git.tree import Tree, is_within

Amend = Callable[[Path, Collection[str]], None]


def write(tree: Tree, scratch: Path, subdir: str, layout: Layout, amend: Amend | None = None) -> Path:
    """A new folder with the harness, its settings and all that its links lead to.

    `amend` gets the folder and the paths that were asked for, before the links are followed.
    """
    tops = {
        posixpath.join(subdir, top) for top in (*layout.rules_names, *layout.surface_tops, layout.settings)
    }
    while True:
        folder = Path(tempfile.mkdtemp(dir=scratch)).resolve()
        tree.write(folder, tree.files(tops))
        if amend:
            amend(folder, tops)
        links = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink())
        starts = {*tops, *(link for link in links if _is_covered(link, tops))}
        targets = {os.path.relpath(end, folder) for path in starts if (end := inside(folder, folder / path))}
        if not (further := {path for path in targets if not _is_covered(path, tops)}):
            return folder
        tops |= further


def _is_covered(path: str, tops: Collection[str]) -> bool:
    return any(top == "." or is_within(path, top) for top in tops)
