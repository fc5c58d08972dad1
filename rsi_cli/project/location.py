"""Finding the project that contains the current folder."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from rsi_cli.cluster import paths
from rsi_cli.project import git, host
from rsi_cli.project.host_choice import choose
from rsi_core.harness.layout import HostName, Layout
from rsi_core.repositories import projects
from rsi_core.text import storable
from rsi_hosts.choice import Choice
from rsi_hosts.own_files import OwnFiles


@dataclass(frozen=True)
class Project:
    # The repository's root, and the project's folder: the root, or a part of a monorepo.
    root: Path
    folder: Path
    in_git: bool
    # Set where the host is not for this command to choose, as for a run that exists.
    settled_host: HostName | None = None

    @property
    def subdir(self) -> str:
        return "/".join(self.folder.relative_to(self.root).parts)

    @cached_property
    def host(self) -> HostName:
        return self.settled_host or self.host_choice.host

    @property
    def host_choice(self) -> Choice:
        return choose(self.own_files, lambda: self.keys)

    def on(self, name: HostName | None) -> "Project":
        return replace(self, settled_host=name)

    @cached_property
    def own_files(self) -> OwnFiles:
        return OwnFiles(self.folder)

    @property
    def layout(self) -> Layout:
        return host.layout_of(self.host)

    @cached_property
    def key(self) -> str:
        url = git.ask(self.root, "ls-remote", "--get-url", "origin") if self.in_git else None
        remote = url if url != "origin" else None
        return projects.key(repository_key(remote or ".", self.root), self.subdir)

    @property
    def keys(self) -> list[str]:
        """Until a project has a remote, its key is its path, and its older runs keep that key."""
        return list(dict.fromkeys([projects.key(repository_key(".", self.root), self.subdir), self.key]))

    def is_known_as(self, key: str) -> bool:
        return key in self.keys

    @property
    def location(self) -> str:
        """Tells this checkout from the project's others."""
        return repository_key(".", self.folder)


def repository_key(address: str, start: Path) -> str:
    path = (start / address.removeprefix("file://")).resolve()
    return storable(projects.normalise(address) or f"{_machine_name()}:{path}")


@cache
def _machine_name() -> str:
    """This machine's name at the time when rsi first ran. A laptop's name can change with its network."""
    file, present = paths.home() / "machine", os.uname().nodename
    with suppress(FileExistsError), open(file, "xb", opener=paths.private) as new:
        new.write(os.fsencode(present))
    return os.fsdecode(file.read_bytes().strip()) or present


def find() -> Project:
    """The nearest folder with `rsi` settings of its own, else the repository's root."""
    here = Path.cwd()
    root = git.toplevel(here)
    # Outside git, the search ends below the home folder, where the hosts keep the user's own settings.
    limit = root or Path.home()
    between = [folder for folder in (here, *here.parents) if not limit.is_relative_to(folder)]
    folder = next(filter(host.is_set_up, between), root or here)
    return Project(root or folder, folder, in_git=root is not None)
