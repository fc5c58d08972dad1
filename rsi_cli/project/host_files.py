"""The host files of the user's checkout, as a cluster gets them."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import rsi_hosts
from rsi_cli.project import git
from rsi_cli.project.location import Project
from rsi_core.harness import skills
from rsi_core.harness.file_names import is_generated_or_private
from rsi_core.harness.folder import read_file
from rsi_core.harness.loading import host_files, listing
from rsi_core.harness.loading.host_files import HostFiles
from rsi_core.harness.surface import Surface
from rsi_core.repositories.snapshot import inside
from rsi_core.text import one_line, storable

# A setting may name the whole home folder.
_MAX_OUTSIDE_FOLDERS = 10_000
_MAX_ASKED = 200


def find(project: Project, surface: Surface) -> HostFiles:
    loading = rsi_hosts.get(surface.host).loading
    found = host_files.find(loading, project.root, project.subdir, surface)
    # A probe gets these files only if they are in its snapshot.
    elsewhere = sorted(path for path in found.files if path.endswith(".md") and not loading.is_carried(path))
    if (
        elsewhere
        and project.in_git
        and (ignored := git.ask(project.root, "check-ignore", "--", *elsewhere[:_MAX_ASKED]))
    ):
        found.notes.append(
            f"git ignores files that {surface.host} loads: {one_line(storable(', '.join(ignored.splitlines())), 300)}. "
            'Probes lack them, unless "setup" installs them or "include" names them'
        )
    return found


def write(
    project: Project, found: HostFiles, folder: Path, wanted: Callable[[str], bool] = bool
) -> list[str]:
    """Of the skills outside the repository, only the names are written."""
    paths = found.write(folder, wanted)
    if outside := dict(pair for entry in found.outside for pair in _skills_in(project, entry)):
        (folder / listing.OUTSIDE).write_text(json.dumps(outside, sort_keys=True))
        paths.append(listing.OUTSIDE)
    return paths


def _skills_in(project: Project, entry: str) -> Iterator[tuple[str, str]]:
    top = project.root / os.path.expanduser(entry)
    for path in _skill_files(top):
        skill = skills.read(file) if os.access(path, os.R_OK) and (file := read_file(path)) else None
        # An absolute path may lead back to a skill of the harness.
        if skill and skill.description and not _is_own(project, path):
            yield (
                skill.name or path.parent.name,
                storable(os.path.normpath(Path(entry, path.relative_to(top)))),
            )


def _is_own(project: Project, path: Path) -> bool:
    return any(inside(project.folder / top, path) for top in project.layout.surface_tops)


def _skill_files(top: Path) -> Iterator[Path]:
    yield from [top] if os.path.isfile(top) else top.glob("*.md")
    walk = os.walk(top, followlinks=True)
    for _, (folder, below, names) in zip(range(_MAX_OUTSIDE_FOLDERS), walk, strict=False):
        below[:] = sorted(
            name for name in below if not (name.startswith(".") or is_generated_or_private(name))
        )
        if "SKILL.md" in names:
            below.clear()
            yield Path(folder, "SKILL.md")
