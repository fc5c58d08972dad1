"""Which files hold a project's settings for rsi and its suite: those in `.rsi/`, and those in a host's folder."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import rsi_hosts
from rsi_core.harness.layout import HostName
from rsi_core.settings import places
from rsi_core.settings.files import SettingsFile


def suite_names() -> list[str]:
    """Every place of a default suite, from a project's folder."""
    return [places.SUITE, *(layout.suite for layout in rsi_hosts.layouts() if layout.holds_rsi_files)]


@dataclass(frozen=True)
class OwnFiles:
    folder: Path
    # The address from which the folder was fetched, if it was. No link is then followed out of it.
    url: str | None = None

    @cached_property
    def neutral(self) -> SettingsFile:
        return self._file(places.SETTINGS, None)

    @cached_property
    def of_hosts(self) -> list[SettingsFile]:
        """The hosts' files that have settings for rsi, in the order of `rsi_hosts.layouts`."""
        layouts = (layout for layout in rsi_hosts.layouts() if layout.holds_rsi_files)
        return [file for each in layouts if (file := self._file(each.settings, each.host)).has_settings()]

    @property
    def is_set_up(self) -> bool:
        return self.neutral.has_settings() or bool(self.of_hosts)

    def settings(self, host: HostName | None) -> list[SettingsFile]:
        """The files that count on a host, of which the last wins. A host without a file of its own takes another's."""
        older = [file for file in self.of_hosts if file.host == host] or self.of_hosts[:1]
        return [*older, self.neutral] if self.neutral.has_settings() else older

    def to_edit(self, host: HostName | None) -> SettingsFile:
        """The file that wins. If there is none, the host's own where that exists and can hold them, or a new one."""
        if files := self.settings(host):
            return files[-1]
        layout = rsi_hosts.layout_of(host)
        own = self._file(layout.settings, layout.host)
        return own if layout.holds_rsi_files and os.path.isfile(own.path) else self.neutral

    def suite(self, host: HostName | None) -> Path:
        """The suite that the project has. A new one goes beside its settings."""
        beside = rsi_hosts.layout_of(owner).suite if (owner := self.to_edit(host).host) else places.SUITE
        own = [layout.suite] if (layout := rsi_hosts.layout_of(host)).holds_rsi_files else []
        paths = (self.folder / name for name in (places.SUITE, *own, *suite_names()))
        return next(filter(os.path.lexists, paths), self.folder / beside)

    def _file(self, name: str, host: HostName | None) -> SettingsFile:
        if self.url is None:
            return SettingsFile(self.folder / name, host)
        return SettingsFile(self.folder / name, host, f"{name} of {self.url}", within=self.folder)
