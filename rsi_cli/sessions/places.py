"""Where the hosts keep their session files."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import rsi_hosts
from rsi_cli.project.host import agent_folder
from rsi_core.errors import SettingsError
from rsi_core.harness.layout import HostName
from rsi_core.settings.files import read_object
from rsi_hosts.omp.layout import profile_folder

_SESSION_DIR = "PI_CODING_AGENT_SESSION_DIR"


def last_used(folder: Path) -> HostName | None:
    """The host with the newest session in this folder. It goes by the names of folders, which is cheap."""
    found = []
    for host in rsi_hosts.HOSTS:
        for name in names(folder, host):
            for entry in listing(_store(host) / name):
                with suppress(OSError):
                    if entry.name.endswith(".jsonl"):
                        found.append((entry.stat().st_mtime, entry.path, host))
    if not found:
        return None
    _, path, host = max(found)
    if _store("pi") != _store("omp"):
        return host
    with suppress(OSError), open(path, "rb") as file:
        return "omp" if b'"title"' in file.read(20) else "pi"
    return None


def folders(project: Path, host: HostName) -> list[Path]:
    """Every folder that may hold a session of this project. Names lose too much to rule one out."""
    named = [os.environ.get(_SESSION_DIR), *(_settings(project) if host == "pi" else ())]
    own = [Path(entry.path) for entry in listing(_store(host)) if entry.is_dir()]
    return list(dict.fromkeys([*own, *(project / os.path.expanduser(name) for name in named if name)]))


def omp_store() -> str | None:
    """The start of the paths that only omp writes to. The hosts may share one folder."""
    return f"{_store('omp')}/" if _store("omp") != _store("pi") else None


def listing(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _settings(project: Path) -> Iterator[str]:
    for path in (project / rsi_hosts.layout_of("pi").settings, agent_folder("pi") / "settings.json"):
        # pi, too, goes on without settings that it cannot read.
        with suppress(SettingsError, OSError):
            if b"sessionDir" in path.read_bytes() and isinstance(
                name := read_object(path).get("sessionDir"), str
            ):
                yield name


def _store(host: HostName) -> Path:
    profile, data = profile_folder(os.environ), os.environ.get("XDG_DATA_HOME")
    movable = host == "omp" and (profile or not os.environ.get("PI_CODING_AGENT_DIR"))
    if movable and data and (moved := Path(data, "omp", profile)).exists():
        return moved / "sessions"
    return agent_folder(host) / "sessions"


def names(folder: Path, host: HostName) -> Iterator[str]:
    """What a host calls the folder of the sessions that began in `folder`. omp reads pi's names too."""

    def flat(path: Path | str) -> str:
        return re.sub(r"[/\\:]", "-", str(path).removeprefix("/"))

    yield f"--{flat(folder)}--"
    if host == "omp":
        real = folder.resolve()
        for top, prefix in ((Path.home(), ""), (Path(tempfile.gettempdir()), "-tmp")):
            if real.is_relative_to(top := top.resolve()):
                yield (prefix or "-") if real == top else f"{prefix}-{flat(real.relative_to(top))}"
