"""The environment of the cluster's processes. They outlive the shell, so they get none of its API keys."""

import os

from rsi_cli.cluster import paths
from rsi_core.errors import SettingsError
from rsi_core.limits import MIB

_MEMORY_PER_SLOT = 2048 * MIB
_NAMES = {"HOME", "PATH", "LANG", "LANGUAGE", "TZ", "TMPDIR", "LD_LIBRARY_PATH"}
_PREFIXES = ("LC_", "XDG_", "PYTHON", "RSI_")
_OF_ANOTHER_CLUSTER = {
    "RSI_URL",
    "RSI_TOKEN",
    "RSI_DATABASE_URL",
    "RSI_REDIS_URL",
    "RSI_LOCAL_TOKEN",
    "RSI_ADMIN_TOKEN",
}


def minimal() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if (name in _NAMES or name.startswith(_PREFIXES)) and name not in _OF_ANOTHER_CLUSTER
    }
    return {"RSI_LOG_FORMAT": "text"} | kept | {"RSI_HOME": str(paths.home())}


def for_servers() -> dict[str, str]:
    """Postgres and Redis both refuse to start under a locale that is not installed."""
    return minimal() | {"LC_ALL": "C"}


def check() -> None:
    """Refuse bad settings before anything is fetched or stopped."""
    slots()
    idle_seconds()


def slots() -> int:
    """Steps mostly wait for a model, so memory decides how many fit, and not cores."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return _positive("RSI_SLOTS", min(8, max(4, round(memory / _MEMORY_PER_SLOT))))


def idle_seconds() -> int:
    return _positive("RSI_IDLE_SECONDS", 1800)


def _positive(name: str, default: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal() or int(value) == 0:
        raise SettingsError(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)
