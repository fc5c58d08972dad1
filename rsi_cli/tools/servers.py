"""Postgres and Redis: conda-forge's builds, unless a variable names another program."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from rsi_cli.tools import cache
from rsi_core.errors import MissingProgram, SettingsError

POSTGRES = 17
# The exact versions that rsi is tested with. conda-forge may lack one on another platform, which gets its series.
_TESTED = {"postgresql 17.*": "postgresql ==17.10", "redis-server 8.*": "redis-server ==8.8.0"}
_TESTED_ON = ("Linux", "x86_64")
_OLDEST_POSTGRES, _OLDEST_REDIS = 14, 6


def postgres_bin(major: int | None = None, last_used: Path | None = None) -> Path:
    """The folder that holds `postgres` and `initdb`.

    Only the `major` version that made a data folder can open it. The program that `last_used` it needs no download.
    """
    if named := _named("RSI_POSTGRES_BIN", "Postgres", _OLDEST_POSTGRES):
        if not named.resolve().with_name("initdb").exists():
            raise SettingsError(f"RSI_POSTGRES_BIN names {named}, which has no initdb in its folder.")
        if major and _major(named) != major:
            raise SettingsError(
                f"RSI_POSTGRES_BIN names Postgres {_major(named)}, but Postgres {major} made the local cluster's "
                "data. Name that version, or unset the variable."
            )
        return named.resolve().parent
    if last_used and _major(last_used) == major:
        return last_used.parent
    major = major or POSTGRES
    return _fetched("RSI_POSTGRES_BIN", f"postgres-{major}", f"Postgres {major}", f"postgresql {major}.*")


def redis_server() -> Path:
    named = _named("RSI_REDIS_BIN", "Redis", _OLDEST_REDIS)
    return named or _fetched("RSI_REDIS_BIN", "redis", "Redis", "redis-server 8.*") / "redis-server"


def _fetched(variable: str, name: str, title: str, spec: str) -> Path:
    if (platform.system(), platform.machine()) == _TESTED_ON:
        spec = _TESTED.get(spec, spec)
    try:
        return cache.from_conda(name, title, [spec])
    except MissingProgram as error:
        raise MissingProgram(
            f"{error} Or install {title}, and set {variable} to its server program."
        ) from None


def _named(variable: str, title: str, oldest: int) -> Path | None:
    if not (name := os.environ.get(variable)):
        return None
    program = Path(shutil.which(name) or name).absolute()
    if _major(program) < oldest:
        raise SettingsError(
            f"{variable} should name the server program of {title} {oldest} or later, not {name}."
        )
    return program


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
