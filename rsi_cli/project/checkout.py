"""Reading the user's checkout: whether it is clean, and which of its files a run gets."""

import io
import os
import posixpath
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO

from pathspec import GitIgnoreSpec

import rsi_hosts
from rsi_cli.api.client import Client
from rsi_cli.project import git, model_choice
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.errors import DirtyTree, UsageError
from rsi_core.harness.folder import STAGED_SUFFIX, is_private, read_surface, real_paths
from rsi_core.harness.layout import HostName, is_suite
from rsi_core.harness.surface import Surface
from rsi_core.repositories import snapshot
from rsi_core.settings.schema import Settings
from rsi_core.text import one_line
from rsi_core.trials.withheld import checks_of_default_suites
from rsi_core.wire.requests import Checkout
from rsi_git.tree import is_within


def surface_of(project: Project, host: HostName | None = None) -> Surface:
    return read_surface(project.root, project.subdir, rsi_hosts.layout_of(host or project.host))


def require_clean(project: Project, surface: Surface, settings: Settings) -> None:
    if not project.in_git or not settings.require_clean:
        return
    if git.ask(project.root, "rev-parse", "--verify", "--quiet", "HEAD") is None:
        raise UsageError(
            "This repository has no commit yet. Commit your files, or add --force to use them as they are."
        )
    live, included = _read_live(project, surface, settings), _included(project, settings)
    dirty = [
        record[3:]
        for record in git.records(
            project.root, "status", "--porcelain", "--untracked-files=all", "--no-renames"
        )
        if not live(record[3:])
        and not (record.startswith("??") and (is_private(record[3:]) or included(record[3:])))
    ]
    if dirty:
        raise DirtyTree(
            f"The working tree has uncommitted changes: {one_line(', '.join(dirty), 300)}. "
            "Commit or stash them, or add --force to go on with the files as they are."
        )


def _read_live(project: Project, surface: Surface, settings: Settings) -> Callable[[str], bool]:
    """Harness files and our own never make a tree dirty, in this project or in another of the repository."""
    own, layout = [f"*{STAGED_SUFFIX}"], surface.layout
    for each in rsi_hosts.layouts():
        own += [*each.rules_names, *each.surface_tops, each.settings, each.suite]
    anywhere = GitIgnoreSpec.from_lines(f"**/{path}" for path in own)
    whole = {top.partition("/")[0] for top in layout.surface_tops}
    linked = [target for path, target in surface.links.items() if target and path not in whole]
    real_folders = filter(None, map(surface.real, (*layout.surface_tops, layout.settings)))
    here = [from_root(project, path) for path in (settings.library_dir, *linked, *real_folders)]
    here.append(real_suite(project))
    return lambda path: anywhere.match_file(path) or any(is_within(path, top) for top in here)


def _included(project: Project, settings: Settings) -> Callable[[str], bool]:
    patterns = GitIgnoreSpec.from_lines(settings.include)
    prefix = f"{project.subdir}/" if project.subdir else ""
    return lambda path: path.startswith(prefix) and patterns.match_file(path.removeprefix(prefix))


def files_of(project: Project, settings: Settings) -> Files:
    return Files(project, _included(project, settings) if settings.include else None)


def real_suite(project: Project) -> str:
    """Where the default suite's bytes lie, from the repository's root."""
    return os.path.relpath(os.path.realpath(project.folder / project.layout.suite), project.root)


def from_root(project: Project, path: str) -> str:
    return posixpath.normpath(posixpath.join(project.subdir, path))


def upload(
    client: Client, project: Project, surface: Surface, settings: Settings, without: Collection[str] = ()
) -> Checkout:
    """Send what the cluster does not have yet. The surface travels apart, so an adoption changes no snapshot."""
    files = files_of(project, settings)
    files.require_harness_on_disk(surface)
    paths = files.working_tree.files().keys() - {real_suite(project)}
    own = {from_root(project, path) for path in (surface.layout.settings, *surface.links)}
    paths |= own
    library = from_root(project, settings.library_dir)
    suites = {*paths, *(from_root(project, layout.suite) for layout in rsi_hosts.layouts())}
    paths -= {*real_paths(surface, project.subdir), *without}
    paths = {path for path in paths if not is_suite(path) and not is_within(path, library)}
    with files.written(files.working_tree, paths) as (folder, warnings):
        files.add_from_disk(folder, paths & own)
        archive_sha, leaving = send_files(client, folder, paths)
    return Checkout(
        subdir=project.subdir,
        snapshot=archive_sha,
        surface=upload_surface(client, surface),
        commit=git.ask(project.root, "rev-parse", "--verify", "--quiet", "HEAD") if project.in_git else None,
        warnings=files.working_tree.left_out() + warnings + leaving,
        location=project.location,
        hidden_checks=checks_of_default_suites(project.root, suites),
        choice=model_choice.of(project),
    )


def upload_bare(client: Client, project: Project, surface: Surface) -> Checkout:
    """For a run that needs none of the project's other files."""
    sha = upload_surface(client, surface)
    return Checkout(
        subdir=project.subdir,
        snapshot=None,
        surface=sha,
        commit=None,
        warnings=[],
        location=project.location,
        choice=model_choice.of(project),
    )


def upload_surface(client: Client, surface: Surface) -> str:
    return send(client, io.BytesIO(surface.model_dump_json().encode()))


def send_files(client: Client, folder: Path, paths: Collection[str]) -> tuple[str, list[str]]:
    """The archive's name, and warnings."""
    with tempfile.TemporaryFile() as archive:
        warnings = snapshot.pack(folder, paths, archive)
        return send(client, archive), warnings


def send(client: Client, content: IO[bytes]) -> str:
    sha = snapshot.sha_of(content)
    if not client.get(f"/blobs/{sha}/presence")["present"]:
        client.put(f"/blobs/{sha}", content)
    return sha
