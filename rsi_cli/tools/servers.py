"""Postgres and Redis: the machine's own where they will do, else conda-forge's."""

import os
import re
import subprocess
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from rsi_cli.tools import cache

_OLDEST_POSTGRES, _FETCHED_POSTGRES = 14, 17
_OLDEST_REDIS = 6
# Where Debian, Red Hat, Homebrew and Postgres.app put servers without putting them on PATH.
_OFF_PATH = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)


def postgres_bin(major: int | None = None) -> Path:
    """The folder that holds `postgres` and `initdb`, of exactly this major version if one is given."""
    for server in _installed("postgres"):
        if _is_script(server) or not server.with_name("initdb").exists():
            continue
        found = _major(server)
        if found == major or (major is None and found >= _OLDEST_POSTGRES):
            return server.parent
    major = major or _FETCHED_POSTGRES
    return cache.from_conda(f"postgres-{major}", f"Postgres {major}", [f"postgresql {major}.*"])


def redis_server() -> Path:
    for server in (*_installed("redis-server"), *_installed("valkey-server")):
        if _major(server) >= _OLDEST_REDIS:
            return server
    return cache.from_conda("redis", "Redis", ["redis-server >=7"]) / "redis-server"


def _installed(name: str) -> Iterator[Path]:
    off_path = (folder for pattern in _OFF_PATH for folder in sorted(glob(pattern), reverse=True))
    for folder in (*os.get_exec_path(), *off_path):
        program = Path(folder, name)
        # A relative folder on PATH would let the project in hand supply the server.
        if program.is_absolute() and os.access(program, os.R_OK | os.X_OK) and program.is_file():
            # Postgres lies beside its tools, but Redis acts by the name that it is called with.
            yield program.resolve() if name == "postgres" else program


def _is_script(program: Path) -> bool:
    """A wrapper may switch user, or choose another version tomorrow."""
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _major(server: Path) -> int:
    """The major version, or 0 for a program that does not run."""
    try:
        banner = subprocess.check_output(
            [server, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.SubprocessError):
        return 0
    found = re.search(rb"\d+", banner)
    return int(found[0]) if found else 0
