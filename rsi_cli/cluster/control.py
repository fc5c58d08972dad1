"""Starting and stopping the supervisor, one command at a time."""

import json
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from packaging.version import Version

from rsi_cli import output, tools
from rsi_cli.cluster import (
    address_file,
    api,
    build,
    environment,
    failures,
    paths,
    postgres,
    processes,
    sandbox,
    sockets,
)
from rsi_cli.cluster.address_file import Address, Running
from rsi_cli.cluster.logs import Log
from rsi_cli.tools.lock import locked
from rsi_core.errors import RsiError


def start() -> Address:
    with failures.explained(), start_lock() as lock:
        found = address_file.read()
        if found and _may_keep(found):
            return found.address
        environment.check()
        # Downloads happen here and not in the supervisor, because they need the shell's proxies and terminal.
        postgres_bin = tools.postgres_bin(postgres.major_version(), postgres.last_program())
        redis_server = tools.redis_server()
        variables = environment.minimal() | sandbox.choose()
        output.progress(
            "Restarting the local cluster on this release of rsi. Its runs will go on…"
            if found
            else "Starting the local cluster…"
        )
        processes.end_all()
        return _launch(lock, postgres_bin, redis_server, variables)


def stop() -> bool:
    with failures.explained(), start_lock():
        any_alive = processes.end_all()
        sockets.clear()
        return any_alive


def start_lock() -> AbstractContextManager[int]:
    """The supervisor inherits this lock until it is up, so that not even Ctrl-C lets a second one start."""
    return locked(paths.home() / "start.lock", holder_is="starting or stopping the local cluster")


def _may_keep(found: Running) -> bool:
    """Whether a running cluster stays. An upgrade restarts it, but another installation waits until it is idle."""
    theirs, ours = found.build, build.current()
    if theirs == ours:
        return True
    if theirs.installation == ours.installation or Version(theirs.version) < Version(ours.version):
        return False
    health = api.health(found.address, timeout=30)
    if health and health.busy:
        output.progress(
            f"The local cluster is busy, so it stays on rsi {theirs.version} in {theirs.installation}."
        )
        return True
    return False


def _launch(lock: int, postgres_bin: Path, redis_server: Path, variables: dict[str, str]) -> Address:
    log = Log("supervisor")
    with (
        log.open() as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "rsi_cli.cluster.supervisor", str(lock), postgres_bin, redis_server],
            cwd=paths.home(),
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[lock],
            start_new_session=True,
        ) as supervisor,
    ):
        assert supervisor.stdout
        error = json.loads(supervisor.stdout.readline() or "{}")
    if error:
        raise RsiError.from_code(error["code"], error["message"])
    if found := address_file.read():
        return found.address
    raise failures.failure(
        "its supervisor ended without saying why",
        log="\n".join(log.tail(15)),
        fix="Run `rsi cluster up` to try again.",
    )
