"""Reading a surface from a folder, and writing one into it."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from rsi_core.errors import Conflict
from rsi_core.harness import extent
from rsi_core.harness.file_names import GENERATED
from rsi_core.harness.layout import Layout
from rsi_core.harness.reading import Reader
from rsi_core.harness.surface import File, Surface
from rsi_core.repositories.snapshot import check_relative, inside


def read_file(path: Path) -> File | None:
    return File.at(path) if path.is_file() else None


def read_surface(root: Path, subdir: str, layout: Layout, listed: Iterable[str] | None = None) -> Surface:
    """The surface of the project in `root/subdir`, whatever git thinks of the files in its fixed places.

    Nested files are taken from the `listed` paths, which start at `root`. Only without them is the folder searched.
    """
    if listed is None:
        listed = _paths_in(root) if layout.nested_names else ()
    return Reader(root, subdir, layout).read(extent.nested_among(layout, listed, subdir))


def _paths_in(root: Path) -> Iterable[str]:
    for folder, below, names in os.walk(root):
        below[:] = set(below) - GENERATED
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in names)


def real_paths(surface: Surface, subdir: str) -> dict[str, File]:
    """The surface's files by where their bytes lie, relative to the repository's root."""
    return {
        posixpath.normpath(posixpath.join(subdir, real)): file
        for path, file in surface.files.items()
        if (real := surface.real(path))
    }


def real_links(surface: Surface, subdir: str) -> dict[str, str]:
    """Where the surface's links lie and where they lead, relative to the repository's root."""
    return {
        posixpath.normpath(posixpath.join(subdir, folder, posixpath.basename(path))): posixpath.normpath(
            posixpath.join(subdir, target)
        )
        for path, target in surface.links.items()
        if target and (folder := surface.real(posixpath.dirname(path))) is not None
    }


def locate(root: Path, path: str) -> Path:
    """`root/path`, provided that no link lies on the way there."""
    target = root.resolve() / check_relative(path)
    if inside(root, target) != target:
        raise Conflict(f"{path} now leads through a link, so it cannot be written.")
    return target


def write_surface(root: Path, subdir: str, surface: Surface) -> None:
    """Put a surface into a fresh copy of the project that lacks it."""
    write_files(root, real_paths(surface, subdir))


def write_files(root: Path, files: dict[str, File]) -> None:
    for path, file in files.items():
        target = locate(root, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.data)
        target.chmod(0o755 if file.executable else 0o644)


def write_links(root: Path, subdir: str, surface: Surface) -> None:
    """Put a surface's links into a folder that has none of the project's own files."""
    for path, target in real_links(surface, subdir).items():
        (link := locate(root, path)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(root.resolve() / target, link.parent))
