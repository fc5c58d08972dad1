import socket
from pathlib import Path
from typing import Annotated

import psutil
from platformdirs import user_cache_path
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from rsi_api.config import ServiceConfig
from rsi_core import networks
from rsi_core.limits import MIB


def _checked_hosts(entries: str) -> str:
    if (entries := entries.strip().lower()) != networks.ALL:
        networks.Allowed.parse(entries)
    return entries


class WorkerConfig(ServiceConfig):
    # Workspaces, mirrors and download caches. All of it can be deleted while the worker is down.
    worker_dir: Annotated[Path, AfterValidator(Path.resolve)] = Field(
        default_factory=lambda: user_cache_path("rsi") / "worker"
    )
    # Set on the local cluster: where the CLI leaves the environment of the user's shell.
    handoff_dir: Path | None = None

    # The name that admins see. A drain applies to every process of that name, also after a restart.
    worker_name: str = Field(default_factory=socket.gethostname)
    # The worker's model connections, with commas between them. Unset, it has them all.
    connections: str | None = None
    secrets_dir: Annotated[Path, AfterValidator(Path.resolve)] | None = None

    sandbox: bool = True
    bwrap: str = "bwrap"
    # Whether a project's `network` setting is granted.
    allow_network: bool = False
    # What a trusted `setup` may reach besides public hosts and the configured registries.
    setup_allow: Annotated[str, AfterValidator(_checked_hosts)] | None = None
    # Whether large workspaces may be overlays, and the size of the cache that is kept between steps.
    overlays: bool = True
    cache_mb: NonNegativeInt = 20_480
    # Limits for each program, together with its descendants.
    max_memory_mb: PositiveInt = Field(
        default_factory=lambda: min(8192, psutil.virtual_memory().total // MIB // 2)
    )
    max_disk_mb: PositiveInt = 20_480
    max_output_mb: PositiveInt = 256
    max_processes: PositiveInt = 1024

    @property
    def own_connections(self) -> list[str] | None:
        """None if it has every model connection."""
        return self.connections.replace(",", " ").split() if self.connections else None

    @property
    def local(self) -> bool:
        return self.handoff_dir is not None

    @property
    def setup_allows(self) -> str:
        return self.setup_allow or (networks.ALL if self.local else "")
