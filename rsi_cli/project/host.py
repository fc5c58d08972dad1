"""Which host a project is worked on with."""

import os
from functools import partial
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.harness import layout
from rsi_core.harness.layout import LAYOUTS, HostName, host_of
from rsi_core.settings.files import read_rsi_object

OVERRIDE = "PI_HARNESS_HOST_OVERRIDE"
# The extension sets it for the commands that it starts.
RUNNING = "RSI_RUNNING_HOST"


def named() -> HostName | None:
    """The host that the environment names: by the override, or as the one that runs this command."""
    for variable in (OVERRIDE, RUNNING):
        if value := os.environ.get(variable, "").strip().lower():
            if value not in LAYOUTS:
                raise SettingsError(f'{variable} should be pi or omp, not "{os.environ[variable]}"')
            return value
    return None


def choose(folder: Path) -> HostName:
    if host := named() or host_of(folder, partial(has_settings, folder)):
        return host
    from rsi_cli.sessions import places

    return places.last_used(folder) or "pi"


def has_settings(folder: Path, host: HostName) -> bool:
    try:
        return read_rsi_object(folder / LAYOUTS[host].settings) is not None
    except SettingsError:
        # The commands that need the settings report this. The others, such as `stop`, must go on working.
        return True


def agent_folder(host: HostName) -> Path:
    return Path(layout.agent_folder(host, os.environ)).expanduser()
