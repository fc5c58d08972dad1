"""Asking the user's own host what it loads in a project, with no cluster, no model and none of the project's code."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

import rsi_hosts
from rsi_cli.project import git, host_files
from rsi_cli.project.location import Project
from rsi_core.errors import MissingProgram
from rsi_core.harness.folder import write_links, write_surface
from rsi_core.harness.layout import FROZEN
from rsi_core.harness.loading import expectations, listing
from rsi_core.harness.loading.host_files import IGNORE_FILES
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Surface
from rsi_core.text import one_line

_SECONDS = 120


@dataclass(frozen=True)
class Answer:
    # The files of the harness that do not take effect, and what the host does instead.
    problems: dict[str, str] = field(default_factory=dict)
    # The real paths of the skills and prompts that it loads, by their commands.
    commands: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Why the host gave no answer.
    failure: str | None = None


def what_loads(project: Project, surface: Surface) -> Answer:
    found = host_files.find(project, surface)
    # The host runs here without a sandbox, so it gets no hook, and of the settings only what the search has taken.
    texts = {path: file for path, file in surface.files.items() if surface.component(path) not in FROZEN}
    # A short rules file alone is always loaded, and starting a host takes seconds.
    limit = surface.layout.rules_limit([]) or surface.layout.largest_rules
    is_short = limit is None or sum(len(file.data) for file in texts.values()) <= limit
    if is_short and not found.settings and {*texts, *found.files} <= {surface.rules, *IGNORE_FILES}:
        return Answer(notes=found.notes)

    host = rsi_hosts.get(surface.host)
    with tempfile.TemporaryDirectory(prefix="rsi-") as name:
        (work := Path(name).resolve() / "work").mkdir()
        host_files.write(project, found, work, host.loading.is_inert)
        texts = {path: file for path, file in texts.items() if host.loading.is_inert(path)}
        write_surface(work, project.subdir, surface.model_copy(update={"files": texts}))
        write_links(work, project.subdir, surface)
        _remove_renaming_links(work, found.settings, host.loading.is_inert)
        (work / project.subdir).mkdir(parents=True, exist_ok=True)
        git.read(work, "init", "--template=")
        try:
            listed = _ask(host, work, work / project.subdir).after(listing.read_outside(work))
        except MissingProgram as error:
            return Answer(notes=found.notes, failure=str(error))
    problems = expectations.problems(
        host.loading, Surface.empty(surface.layout), surface, listed, listed.prompt
    )
    commands = {
        name: each.path for name, each in sorted(listed.in_effect.items()) if host.loading.is_inert(each.path)
    }
    return Answer({path: str(problem) for path, problem in problems.items()}, commands, found.notes)


def _remove_renaming_links(work: Path, settings: Collection[str], is_inert: Callable[[str], bool]) -> None:
    """A link could present a harmless text under a name that the host or its runtime obeys, such as `.env`."""
    for link in [path for path in work.rglob("*") if path.is_symlink() and path.is_file()]:
        name, target = (str(path.relative_to(work)) for path in (link, link.resolve()))
        if not (is_inert(name) or target in settings):
            link.unlink()


def _ask(host: rsi_hosts.Host, repository: Path, folder: Path) -> Listing:
    if not (binary := shutil.which(wanted := host.install.wanted(os.environ))):
        raise MissingProgram(f"{wanted} is not on PATH")
    home = repository.parent
    (home / "agent").mkdir()
    launch = host.loading.list_only(home / "agent", repository)
    argv = [os.path.abspath(binary), *launch.argv]
    env = {
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
        "HOME": str(home),
        **launch.env,
    }
    try:
        done = subprocess.run(
            argv, cwd=folder, env=env, input=launch.stdin, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MissingProgram(f"{host.name} does not start: {one_line(str(error)[-200:], 200)}") from None
    if (listed := host.loading.listing(done.stdout)) is None:
        said = one_line(done.stderr.decode(errors="replace")[-300:], 300)
        raise MissingProgram(f"{host.name} does not start: {said}")
    return listed
