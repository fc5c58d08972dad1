"""Reading the user's checkout: whether it is clean, and which of its files a run gets."""

import os
import posixpath
from collections.abc import Callable

import rsi_hosts
from rsi_cli.project import git
from rsi_cli.project.files import Files
from rsi_cli.project.host import layout_of
from rsi_cli.project.location import Project
from rsi_cli.project.suite_sides import marked
from rsi_core.atomic import STAGED_SUFFIX
from rsi_core.errors import DirtyTree, RsiError, UsageError
from rsi_core.harness.file_names import is_private
from rsi_core.harness.folder import read_surface, real_paths
from rsi_core.harness.layout import HostName
from rsi_core.harness.surface import Surface
from rsi_core.settings import places
from rsi_core.settings.schema import Settings
from rsi_core.text import globs, one_line
from rsi_core.trials import suite
from rsi_git.tree import is_within
from rsi_hosts.own_files import suite_names


def surface_of(project: Project, host: HostName | None = None, *, nested: bool = True) -> Surface:
    """To find the `nested` files, git goes through every folder that it does not ignore."""
    layout = layout_of(host or project.host)
    listed = Files(project).nested(layout) if nested else ()
    return read_surface(project.root, project.subdir, layout, listed)


def require_clean(project: Project, surface: Surface, settings: Settings) -> None:
    if not project.in_git or not settings.require_clean:
        return
    if git.commit(project.root, "HEAD") is None:
        raise UsageError(
            "This repository has no commit yet. Commit your files, or add --force to use them as they are."
        )
    exempt, included = _never_dirty(project, surface, settings), _included(project, settings)
    dirty = [
        record[3:]
        for record in git.records(
            project.root, "status", "--porcelain", "--untracked-files=all", "--no-renames"
        )
        if not exempt(record[3:])
        and not (record.startswith("??") and (is_private(record[3:]) or included(record[3:])))
        and not (record[:2].strip() == "M" and _has_only_new_sides(project, record[3:]))
    ]
    if dirty:
        raise DirtyTree(
            f"The working tree has uncommitted changes: {one_line(', '.join(dirty), 300)}. "
            "Commit or stash them, or add --force to go on with the files as they are."
        )


def _has_only_new_sides(project: Project, path: str) -> bool:
    """A search writes its split into the suite's file, which must not stand in the way of its own adoption."""
    if not path.lower().endswith(".toml"):
        return False
    file = project.root / path
    try:
        sides = {task.id: task.split for task in suite.read(file) if task.split}
        expected = marked(file, sides, git.read(project.root, "cat-file", "blob", f"HEAD:{path}"))
    except RsiError:
        return False
    # Git may have changed the line endings.
    return bool(sides) and expected.splitlines() == file.read_bytes().splitlines()


def _never_dirty(project: Project, surface: Surface, settings: Settings) -> Callable[[str], bool]:
    """Harness files and our own never make a tree dirty, in this project or in another of the repository."""
    own, layout = [f"*{STAGED_SUFFIX}", places.SETTINGS, places.SUITE], surface.layout
    for each in rsi_hosts.layouts():
        own += [*each.rules_names, *each.surface_tops, *each.private, each.settings, each.suite]
    anywhere = globs.spec(f"**/{path}" for path in own)
    whole = {top.partition("/")[0] for top in layout.surface_tops}
    linked = [target for path, target in surface.links.items() if target and path not in whole]
    real_folders = filter(None, map(surface.real, (*layout.surface_tops, layout.settings)))
    here = [from_root(project, path) for path in (*settings.libraries, *linked, *real_folders)]
    here += [*real_suites(project), _real(project, places.SETTINGS)]
    named = real_paths(surface, project.subdir)
    return lambda path: (
        path in named or anywhere.match_file(path) or any(is_within(path, top) for top in here)
    )


def _included(project: Project, settings: Settings) -> Callable[[str], bool]:
    patterns = globs.spec(settings.include)
    prefix = f"{project.subdir}/" if project.subdir else ""
    return lambda path: path.startswith(prefix) and patterns.match_file(path.removeprefix(prefix))


def files_of(project: Project, settings: Settings) -> Files:
    return Files(project, _included(project, settings) if settings.include else None)


def real_suites(project: Project) -> set[str]:
    """Where the bytes of the default suites lie, from the repository's root."""
    return {_real(project, name) for name in suite_names()}


def _real(project: Project, path: str) -> str:
    return os.path.relpath(os.path.realpath(project.folder / path), project.root)


def from_root(project: Project, path: str) -> str:
    return posixpath.normpath(posixpath.join(project.subdir, path))
