"""Writing only a project's harness, so that no other submodule or large file is fetched for it."""

import os
import posixpath
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from rsi_core.harness import extent
from rsi_core.harness.layout import Layout
from rsi_core.harness.reading import Reader
from rsi_core.harness.surface import Surface
from rsi_core.repositories.snapshot import inside
from rsi_core.settings import places
from rsi_git.tree import Tree, is_within

Amend = Callable[[Path, Collection[str]], None]


class Written(NamedTuple):
    folder: Path
    surface: Surface


def write(
    tree: Tree,
    scratch: Path,
    subdir: str,
    layout: Layout,
    amend: Amend | None = None,
    documents: Collection[str] = (),
    ignored: Collection[str] = (),
) -> Written:
    """A new folder with the harness, its settings, and all that it names or that its links lead to.

    `amend` gets the folder and the paths that were asked for, before the links are followed.
    The `documents` are taken as if the rules imported them. `ignored` are nested files that only `amend` can add.
    """
    nested = extent.nested_among(layout, {*tree.entries, *ignored}, subdir)
    own = (*layout.rules_names, *layout.surface_tops, *nested, layout.settings, places.SETTINGS)
    tops = {posixpath.join(subdir, top) for top in own}
    while True:
        folder = Path(tempfile.mkdtemp(dir=scratch)).resolve()
        tree.write(folder, tree.files(tops))
        if amend:
            amend(folder, tops)
        links = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink())
        starts = {*tops, *(link for link in links if _is_covered(link, tops))}
        wanted = {os.path.relpath(end, folder) for path in starts if (end := inside(folder, folder / path))}
        surface = (reader := Reader(folder, subdir, layout)).read(nested, documents)
        wanted |= {posixpath.normpath(posixpath.join(subdir, path)) for path in reader.named}
        if not (further := {path for path in wanted if not _is_covered(path, tops)}):
            return Written(folder, surface)
        tops |= further


def _is_covered(path: str, tops: Collection[str]) -> bool:
    return path in tops or any(top == "." or is_within(path, top) for top in tops)
