"""The record of the cluster's processes, by which they are found after their supervisor has died."""

import json
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGQUIT, SIGTERM

import psutil

from rsi_cli.cluster import paths
from rsi_core import atomic

SERVICES = ("postgres", "redis", "api", "worker")
# In the order of stopping: the signal that ends each promptly, and the seconds before it is killed instead.
# On SIGTERM the worker would wait for its agents, and Postgres for its clients.
_STOPPING = {
    "supervisor": (SIGTERM, 60),
    "worker": (SIGQUIT, 15),
    "api": (SIGTERM, 5),
    "redis": (SIGTERM, 5),
    "postgres": (SIGINT, 30),
}


def record(name: str, process: psutil.Process) -> None:
    entry = {"pid": process.pid, "started": _started(process)}
    atomic.write(_path(name), json.dumps(entry), private=True)


def find(name: str) -> psutil.Process | None:
    """The recorded process if it still lives, and never another that was given its pid."""
    # A power cut can leave the record empty.
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        entry = json.loads(_path(name).read_bytes())
        process = psutil.Process(entry["pid"])
        if _started(process) == entry["started"] and _alive(process):
            return process
    return None


def end(name: str, process: psutil.Process) -> None:
    first_signal, seconds = _STOPPING[name]
    for signal in (first_signal, SIGKILL):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal)
        deadline = time.monotonic() + seconds
        while _alive(process) and time.monotonic() < deadline:
            time.sleep(0.02)


def end_all() -> bool:
    """End the supervisor and whatever it leaves behind. Says whether anything was alive."""
    any_alive = False
    for name in _STOPPING:
        if process := find(name):
            end(name, process)
            any_alive = True
        _path(name).unlink(missing_ok=True)
    return any_alive


def _alive(process: psutil.Process) -> bool:
    # A container often has no init process to reap zombies.
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _started(process: psutil.Process) -> float:
    # On Linux psutil adds the time of boot, which changes whenever the clock is set.
    return round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0), 2)


def _path(name: str) -> Path:
    return paths.home() / f"{name}.pid"
