"""A shared cluster as its admins would run it: Postgres and Redis on ports, `rsi serve`, and `rsi worker`."""

import json
import os
import secrets
import signal
import socket
import subprocess
from contextlib import suppress
from functools import cached_property

import psutil
import psycopg

from rsi_api.ledger import schema
from rsi_api.ledger.access import tokens, worker_role
from rsi_api.ledger.database import Database
from rsi_cli import tools
from rsi_cli.api.client import Client
from rsi_cli.cluster import unprivileged
from tests.support import pgbouncer, preloaded
from tests.support.forked import Fork
from tests.support.users import RSI, alive, eventually, fetch_servers

_WORKER_PASSWORD = secrets.token_hex(8)
# What the commands that start a service turn into.
_BECOMES = {"serve": ["rsi_api", "serve"], "admin": ["rsi_api"], "worker": ["rsi_worker"]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def _run(argv, env, cwd, log):
    return subprocess.Popen(argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


class Service:
    """A process that can be killed, frozen and started again."""

    def __init__(self, argv, env, log, ready, launch=_run):
        self.argv, self.env, self.log, self._ready = list(map(str, argv)), env, log, ready
        self._launch = launch

    def start(self):
        with self.log.open("ab") as log:
            self.child = self._launch(self.argv, self.env, self.log.parent, log)
        self.process = psutil.Process(self.child.pid)
        return self

    def ready(self):
        eventually(lambda: self.child.poll() is not None or self._ready(self))
        assert self.child.poll() is None, self.log.read_text()
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def send(self, number, *, whole=False):
        """Signal the process, or with `whole` its descendants too."""
        for process in self.family() if whole else [self.process]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self, *, whole=False):
        self.send(signal.SIGKILL, whole=whole)
        self.child.wait()


class Site:
    """Postgres on a port of `host`, and clients of the API at `url`, which a subclass starts."""

    fsync = "off"

    def __init__(self, folder, path, host="127.0.0.1"):
        self.folder, self.services, self._host = folder, [], host
        self.secrets, self.admin_token = folder / "secrets", f"rsi_{secrets.token_hex(16)}"
        self._ports = {name: free_port() for name in ("postgres", "redis")}
        self._password = secrets.token_hex(8)
        self.database_url = f"postgresql://rsi:{self._password}@{host}:{self._ports['postgres']}/postgres"
        self.plain = {"PATH": path, "HOME": str(folder / "home"), "LANG": "C.UTF-8"}

    @property
    def worker_url(self):
        return self.database_url.replace(f"rsi:{self._password}", f"rsi_worker:{_WORKER_PASSWORD}")

    @property
    def env(self):
        """What a `User` starts from."""
        return self.plain | {"RSI_URL": self.url, "RSI_TOKEN": self.admin_token}

    def __exit__(self, *_error):
        for service in reversed(self.services):
            family = service.family()
            service.send(signal.SIGCONT, whole=True)
            # Postgres frees its shared memory only if it is asked to go.
            if service.log.stem == "postgres":
                service.send(signal.SIGQUIT)
                service.child.wait()
            else:
                service.kill(whole=True)
            eventually(lambda family=family: not any(map(alive, family)))

    def _start(self, name, argv, env, ready, launch=_run):
        service = Service(argv, env, self.folder / f"{name}.log", ready, launch)
        self.services.append(service.start())
        return service

    def _postgres(self):
        binaries, data, env = tools.postgres_bin(), self.folder / "postgres", {**self.plain, "LC_ALL": "C"}
        prefix = unprivileged.choose(binaries / "postgres", self.folder).prefix
        (self.folder / "password").write_text(self._password)
        options = ["-Ursi", "-EUTF8", "--no-sync", "--auth=password", f"--pwfile={self.folder / 'password'}"]
        subprocess.run(
            [*prefix, binaries / "initdb", *options, data], env=env, check=True, capture_output=True
        )
        (data / "pg_hba.conf").write_text("host all all all password\n")
        argv = [*prefix, binaries / "postgres", "-D", data, "-h", self._host, "-p", self._ports["postgres"]]

        def answers(_service):
            with suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")

        return self._start(
            "postgres", [*argv, "-k", "", "-c", f"fsync={self.fsync}", "-N", "200"], env, answers
        )

    @cached_property
    def _pooler_port(self):
        """It is chosen late, since a free port does not stay free."""
        return free_port()

    def pooled(self, url):
        """The same address by way of PgBouncer, which `start_pgbouncer` starts."""
        return url.replace(f":{self._ports['postgres']}/", f":{self._pooler_port}/")

    def start_pgbouncer(self):
        logins = {"rsi": self._password, "rsi_worker": _WORKER_PASSWORD}
        address = (self._host, self._pooler_port)
        argv = pgbouncer.command(self.folder, address, self._ports["postgres"], logins)
        return self._start("pgbouncer", argv, self.plain, lambda _: listens(address)).ready()

    def _migrate(self, url=None):
        """What `rsi admin migrate` does, without the start of another process."""
        database = Database(url or self.database_url, print)
        with database.transaction() as session:
            schema.migrate(session)
            worker_role.provide(session, _WORKER_PASSWORD)
            tokens.admit(session, "admin", "admin", "admin", self.admin_token, days=None)
        database.engine.dispose()

    def client(self, token=None):
        return Client(self.url, token or self.admin_token, local=False)

    def team(self, **policy):
        return self.admin.post("/admin/teams", {"name": f"team-{secrets.token_hex(3)}", **policy})["team"]

    def token(self, team, user="someone", role="maintainer"):
        return self.admin.post("/admin/tokens", {"team": team, "user": user, "role": role})["token"]

    def sql(self, statement, *values):
        with psycopg.connect(self.database_url, autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None


class Shared(Site):
    """The workers' pi knows `model` as `local/model`. With `forked`, APIs and workers start with their imports done.

    With `pooling`, they and the migration reach Postgres through PgBouncer.
    """

    def __init__(
        self, folder, path, model=None, host="127.0.0.1", *, forked=False, pooling=False, **settings
    ):
        fetch_servers()
        super().__init__(folder, path, host)
        self._forked, self._pooling = forked, pooling
        self.redis_url = f"redis://:{self._password}@{host}:{self._ports['redis']}/0"
        stores = {"RSI_DATABASE_URL": self._routed(self.database_url), "RSI_REDIS_URL": self.redis_url}
        self.service_env = self.plain | stores | settings
        (folder / "home/.pi/agent").mkdir(parents=True)
        (folder / "home/.pi/agent/settings.json").write_text(json.dumps({"retry": {"enabled": False}}))
        if model:
            (folder / "home/.pi/agent/models.json").write_text(
                json.dumps({"providers": {"local": model.provider()}})
            )

    def __enter__(self):
        try:
            self.postgres, self.redis = self._postgres(), self._redis()
            self.postgres.ready()
            if self._pooling:
                self.start_pgbouncer()
            self._migrate(self._routed(self.database_url))
            self.api = self.serve()
        except BaseException:
            self.__exit__()
            raise
        self.url = self.api.url
        self.admin = self.client()
        return self

    def _routed(self, url):
        return self.pooled(url) if self._pooling else url

    def _redis(self):
        address = (self._host, self._ports["redis"])
        options = ["--bind", address[0], "--port", address[1], "--requirepass", self._password, "--save", ""]
        return self._start("redis", [tools.redis_server(), *options], self.plain, lambda _: listens(address))

    def migrate(self, **settings):
        """Starts `rsi admin migrate`."""
        return self._rsi("migrate", ["admin", "migrate"], self.plain | settings, ready=None)

    def serve(self, **settings):
        port = free_port()
        args, name = ["serve", "--port", port], f"api-{len(self.services)}"
        api = self._rsi(name, args, self.service_env | settings, lambda _: listens(("127.0.0.1", port)))
        api.url = f"http://127.0.0.1:{port}"
        return api.ready()

    def worker(self, name="worker", slots=4, queues="probe,edit,adopt", prefix=(), **settings):
        """Starts it. Call `ready` to wait until the ledger knows it. One with a `prefix` is never forked."""
        env = self.service_env | {
            "RSI_DATABASE_URL": self._routed(self.worker_url),
            "RSI_WORKER_NAME": name,
            "RSI_WORKER_DIR": str(self.folder / "workers" / name),
            "RSI_SECRETS_DIR": str(self.secrets),
            **(
                {"RSI_BWRAP": str(tools.bubblewrap())}
                if os.uname().sysname == "Linux"
                else {"RSI_SANDBOX": "off"}
            ),
            **settings,
        }

        def known(service):
            return self.sql("SELECT 1 FROM workers WHERE process LIKE %s", f"{name}:{service.child.pid}:%")

        return self._rsi(name, ["worker", "--slots", slots, "--queues", queues], env, known, prefix)

    def _rsi(self, name, args, env, ready, prefix=()):
        if prefix or not (self._forked and preloaded.can_fork(env)):
            return self._start(name, [*prefix, *RSI, *args], env, ready)
        return self._start(name, [*_BECOMES[args[0]], *args[1:]], env, ready, Fork)


def listens(address):
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
