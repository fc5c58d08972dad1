"""Which host a project is worked on with."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import rsi_hosts
from rsi_core.errors import SettingsError
from rsi_core.harness.layout import HostName, Layout
from rsi_core.settings.files import read_rsi_object

OVERRIDE = "PI_HARNESS_HOST_OVERRIDE"
# The extension sets it for the commands that it starts.
RUNNING = "RSI_RUNNING_HOST"


def named() -> HostName | None:
    """The host that the environment names: by the override, or as the one that runs this command."""
    for variable in (OVERRIDE, RUNNING):
        if value := os.environ.get(variable, "").strip().lower():
            if value not in rsi_hosts.HOSTS:
                known = " or ".join(rsi_hosts.HOSTS)
                raise SettingsError(f'{variable} should be {known}, not "{os.environ[variable]}"')
            return value
    return None


def choose(folder: Path) -> HostName:
    host = named() or rsi_hosts.detect(folder, partial(_has_settings, folder))
    return host or last_used(folder) or rsi_hosts.DEFAULT


def last_used(folder: Path) -> HostName | None:
    """The host with the newest session in this folder."""
    found = []
    for host in map(rsi_hosts.get, rsi_hosts.HOSTS):
        for path in host.sessions(folder).files_begun_here():
            with suppress(OSError):
                found.append((os.stat(path).st_mtime, path, host.name))
    if not found:
        return None
    _, newest, name = max(found)
    # Two hosts can share a folder of sessions.
    with suppress(OSError), open(newest, "rb") as file:
        if header := rsi_hosts.get(name).sessions(folder).header(newest, file):
            return header.host
    return name


def is_set_up(folder: Path) -> bool:
    return any(_has_settings(folder, layout) for layout in rsi_hosts.layouts())


def _has_settings(folder: Path, layout: Layout) -> bool:
    try:
        return read_rsi_object(folder / layout.settings) is not None
    except SettingsError:
        # The commands that need the settings report this. The others, such as `stop`, must go on working.
        return True


def agent_folder(host: HostName) -> Path:
    return Path(rsi_hosts.layout_of(host).agent_folder(os.environ)).expanduser()
