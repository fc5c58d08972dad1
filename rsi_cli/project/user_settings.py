"""The files with the user's own settings, which hold for all their projects."""

from pathlib import Path

import platformdirs

import rsi_hosts
from rsi_cli.project.host import agent_folder
from rsi_core.harness.layout import HostName
from rsi_core.settings.files import SettingsFile
from rsi_hosts.choice import named_in


def files(name: HostName | None) -> list[SettingsFile]:
    """The last wins. It is the one that belongs to no host."""
    layout = rsi_hosts.layout_of(name)
    older = [Path.home() / path for path in layout.user_settings]
    if layout.holds_rsi_files:
        older.append(agent_folder(layout.host) / "settings.json")
    neutral = SettingsFile(platformdirs.user_config_path("rsi") / "settings.json")
    return [*(SettingsFile(path, layout.host) for path in older), neutral]


def host() -> HostName | None:
    """The host that the user's own settings name."""
    return next(filter(None, (named_in(file.read(), file.source) for file in reversed(files(None)))), None)
