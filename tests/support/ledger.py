"""The ledger tier: real Postgres and the real API in the test's own process, with no Redis and no worker."""

import socket
import threading

import psycopg
import uvicorn

from rsi_api.app import create_app
from rsi_api.config import ApiConfig
from rsi_api.ledger.database import Database
from rsi_api.reconciler import Reconciler
from tests.support.shared import Site

METRICS_TOKEN = "only-for-reading-the-metrics"
# The services' settings must name a Redis, but nothing at this tier connects to it.
NO_REDIS = "redis+socket:///nowhere"


class Ledger(Site):
    """Nothing happens in the background: a `Worker` takes steps, and `reconciler.tick` repairs, when a test says so."""

    def __enter__(self):
        # Set in place of each message to Redis.
        self.woken = threading.Event()
        self.worker_dir = self.folder / "worker"
        self.worker_dir.mkdir()
        try:
            self._postgres().ready()
            self._server_url = self.database_url
            self.database_url = self.new_database("ledger")
            # Each keeps its compiled statements from one test to the next. The second has the workers' rights.
            self.database, self.worker_database = map(self.connect, (self.database_url, self.worker_url))
            self._migrate()
            self._disconnect()
            self.new_database("migrated", template="ledger")
            self._serve()
        except BaseException:
            super().__exit__()
            raise
        return self

    def __exit__(self, *_error):
        self._api.should_exit = True
        self._thread.join()
        self._disconnect()
        super().__exit__()

    def reset(self):
        """Go back to a migrated database that holds only the admin's team and token."""
        self._disconnect()
        self.new_database("ledger", template="migrated")
        self.reconciler = Reconciler(self.database)
        return self

    def new_database(self, name, template="template0"):
        """Replaces any database of that name. Returns its address."""
        with psycopg.connect(self._server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        return self._server_url.removesuffix("postgres") + name

    def connect(self, url):
        return Database(url, lambda *_message: self.woken.set())

    def _disconnect(self):
        for database in (self.database, self.worker_database):
            database.engine.dispose()

    def _serve(self):
        config = ApiConfig.model_construct(
            database_url=self.database_url,
            redis_url=NO_REDIS,
            metrics_token=METRICS_TOKEN,
            requests_per_second=10_000,
        )
        self.app, listener = create_app(self.database, config), socket.create_server(("127.0.0.1", 0))
        self._api = uvicorn.Server(
            uvicorn.Config(
                self.app, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=2
            )
        )
        self._thread = threading.Thread(target=self._api.run, args=[[listener]], name="api", daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.admin = self.client()
