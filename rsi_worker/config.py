from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field

from rsi_api.config import ServiceConfig


class WorkerConfig(ServiceConfig):
    # Workspaces, mirrors and download caches. All of it can be deleted while the worker is down.
    worker_dir: Path = Field(default_factory=lambda: user_cache_path("rsi") / "worker")
    # Set on the local cluster: where the CLI leaves the environment of the user's shell.
    handoff_dir: Path | None = None
