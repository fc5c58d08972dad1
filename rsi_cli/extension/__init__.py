"""The copy of the `/rsi` extension in the user's agent folder."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import rsi_hosts
from rsi_cli.project.host import agent_folder
from rsi_core.errors import Refused
from rsi_core.harness.layout import HostName

# The host's PATH may not have rsi, which is often in a virtual environment.
_COMMAND = [sys.executable, "-P", "-m", "rsi_cli"]


@dataclass(frozen=True)
class Copy:
    path: Path
    mark: bytes
    content: bytes

    @property
    def state(self) -> Literal["absent", "current", "stale", "foreign"]:
        try:
            found = self.path.read_bytes()
        except FileNotFoundError:
            return "absent"
        return "current" if found == self.content else "stale" if found.startswith(self.mark) else "foreign"

    def install(self) -> None:
        if self.state == "foreign":
            raise Refused(f"{self.path} is not rsi's, so it was left alone. Move it away to install /rsi.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.content)


def of(host: HostName) -> Copy | None:
    """None if rsi has no extension for this host."""
    if extension := rsi_hosts.get(host).install.extension:
        return Copy(agent_folder(host) / extension.path, extension.mark, extension.content(_COMMAND))
    return None
