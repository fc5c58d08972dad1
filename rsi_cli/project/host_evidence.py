"""What this machine and its cluster know of the hosts that a project has been used with."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import rsi_hosts
from rsi_cli.project import user_settings
from rsi_cli.project.host import installed, state
from rsi_cli.project.ownership import Ownership
from rsi_core.harness.layout import HostName
from rsi_core.wire.views import ProjectView
from rsi_hosts import choice


class LocalEvidence(choice.Evidence):
    def __init__(self, folder: Path, keys: Callable[[], Sequence[str]]) -> None:
        self._folder, self._keys = folder, keys
        self._used: dict[HostName, bool] = {}

    def first_run(self) -> HostName | None:
        return next(filter(None, (view.get("first_host") for view in self._views)), None)

    def installed(self) -> Collection[HostName]:
        return installed()

    def served(self) -> Collection[HostName]:
        return self._views[0].get("hosts", []) if self._views else []

    def configured(self) -> Collection[HostName]:
        files = (file for host in rsi_hosts.HOSTS for file in user_settings.files(host))
        return {file.host for file in files if file.host and file.has_settings()}

    def with_sessions(self, hosts: Sequence[HostName]) -> list[HostName]:
        latest = self._latest_begun_here(hosts)
        used = [host for host in hosts if host == latest or self._has_session(host)]
        return sorted(used, key=lambda host: (host != latest, host != rsi_hosts.DEFAULT))

    @cached_property
    def _views(self) -> list[ProjectView]:
        return list(filter(None, map(state().look_up, self._keys())))

    def _latest_begun_here(self, hosts: Sequence[HostName]) -> HostName | None:
        found, folder = [], self._folder
        for host in hosts:
            for path in rsi_hosts.get(host).sessions(folder).files_begun_here():
                with suppress(OSError):
                    found.append((os.stat(path).st_mtime, path, host))
        if not found:
            return None
        _, newest, host = max(found)
        # Two hosts can share a folder of sessions.
        with suppress(OSError), open(newest, "rb") as file:
            if header := rsi_hosts.get(host).sessions(folder).header(newest, file):
                return header.host
        return host

    def _has_session(self, host: HostName) -> bool:
        """A session may have begun in a folder below, or lie in a store that is not sorted by folder."""
        if host not in self._used:
            folder = self._folder.resolve()
            sessions, owner = rsi_hosts.get(host).sessions(folder), Ownership(folder)

            def is_own(path: str) -> bool:
                with suppress(OSError), open(path, "rb") as file:
                    header = sessions.header(path, file)
                    return header is not None and header.host == host and owner.has_folder(header.cwd)
                return False

            self._used[host] = any(map(is_own, sessions.recent_files()))
        return self._used[host]
