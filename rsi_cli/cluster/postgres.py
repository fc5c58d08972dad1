"""The cluster's Postgres and its data folder."""

import os
import shutil
import subprocess
from pathlib import Path

from rsi_cli.cluster import environment, failures, paths, unprivileged
from rsi_cli.cluster.service import Service

_USER = "rsi"
# Postgres trusts every local connection, so the socket's folder must stay private.
# The C locale exists on every machine, and its sort order never changes.
_INITDB = (f"--username={_USER}", "--auth=trust", "--encoding=UTF8", "--locale=C")


def data_folder() -> Path:
    return paths.home() / "postgres"


def major_version() -> int | None:
    """The version that made the data folder. No other can read it."""
    if not data_folder().exists():
        return None
    try:
        return int((data_folder() / "PG_VERSION").read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise failures.failure(
            f"{data_folder()} does not say which Postgres made it",
            fix="Restore that folder, or move it away to begin with an empty history.",
        ) from error


def last_program() -> Path | None:
    """Postgres records its own path and options in the data folder at every start."""
    try:
        return Path(os.fsdecode((data_folder() / "postmaster.opts").read_bytes().partition(b' "')[0]))
    except FileNotFoundError:
        return None


class Postgres(Service):
    name = "postgres"

    def __init__(self, binaries: Path, sockets: Path) -> None:
        self.url = f"postgresql+psycopg://{_USER}@/postgres?host={sockets}"
        # The API creates this role as it starts.
        self.worker_url = f"postgresql+psycopg://{_USER}_worker@/postgres?host={sockets}"
        self._initdb = binaries / "initdb"
        self._data = data_folder()
        self._locks = (self._data / "postmaster.pid", sockets / ".s.PGSQL.5432.lock")
        self._identity = unprivileged.choose(binaries / "postgres", paths.home())
        settings = {
            "listen_addresses": "",
            "unix_socket_directories": sockets,
            "unix_socket_permissions": "0700",
            "max_connections": max(200, 2 * environment.slots() + 72),
            "max_wal_size": "256MB",
            "log_checkpoints": "off",
        }
        options = (f"--{name}={value}" for name, value in settings.items())
        command = [*self._identity.prefix, str(binaries / "postgres"), "-D", str(self._data), *options]
        super().__init__(command, environment.for_servers())

    def start(self) -> None:
        if not self._data.exists():
            self._create()
        if self._data.stat().st_uid != self._identity.owner:
            # The folder itself goes last, so that an interrupted change is made again.
            for path in (*self._data.rglob("*"), self._data):
                os.lchown(path, self._identity.owner, -1)
        # The last server is known to be dead, but Postgres would believe any process that now has its pid.
        for lock in self._locks:
            lock.unlink(missing_ok=True)
        super().start()

    def is_ready(self) -> bool:
        try:
            return self._locks[0].read_bytes().split()[-1:] == [b"ready"]
        except FileNotFoundError:
            return False

    def _create(self) -> None:
        for abandoned in self._data.parent.glob("postgres.new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # The name is new each time, since an earlier initdb may have outlived its supervisor and still be writing.
        draft = self._data.with_name(f"postgres.new-{os.getpid()}")
        initdb = subprocess.run(
            [*self._identity.prefix, self._initdb, *_INITDB, draft],
            env=environment.for_servers(),
            capture_output=True,
            check=False,
        )
        if initdb.returncode:
            raise failures.failure(
                f"{self._initdb} could not create the database",
                log=initdb.stderr.decode(errors="replace"),
                fix="Fix that, then run `rsi cluster up`.",
            )
        draft.rename(self._data)
