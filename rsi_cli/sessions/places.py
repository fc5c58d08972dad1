"""Which host a project was last worked on with."""

import os
from contextlib import suppress
from pathlib import Path

import rsi_hosts
from rsi_core.harness.layout import HostName


def last_used(folder: Path) -> HostName | None:
    """The host with the newest session in this folder."""
    found = []
    for host in rsi_hosts.every():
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
