"""The API's process, and the one that migrates its database."""

import gc

# What the imports below make stays to the end, so no garbage collection need look at it.
gc.disable()

import getpass
import logging
import os
import socket
import sys
import threading
from functools import partial

import click
import uvicorn

from rsi_api.app import create_app
from rsi_api.config import ApiConfig, MigrationConfig
from rsi_api.dispatch import Dispatcher, celery_app
from rsi_api.ledger import schema
from rsi_api.ledger.access import audit, tokens, worker_role
from rsi_api.ledger.database import Database
from rsi_api.reconciler import repeat
from rsi_api.service import json_option, service
from rsi_core.errors import SettingsError
from rsi_core.wire.administration import TOKEN_DAYS

log = logging.getLogger("rsi_api")


def _local_user() -> str:
    try:
        return getpass.getuser().lower()
    except (KeyError, OSError):
        return f"uid-{os.getuid()}"


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--host", default="127.0.0.1")
@click.option("--port", type=int, default=8000)
@click.option("--fd", type=int, help="An inherited socket to listen on instead.")
@json_option
def serve(host: str, port: int, fd: int | None, as_json: bool) -> None:
    with service(as_json):
        config = ApiConfig.load()
        database = Database(config.database_url, Dispatcher(celery_app(config.redis_url)).wake)
        with database.transaction() as session:
            if config.local_token:
                schema.migrate(session)
                worker_role.provide(session, None)
                tokens.admit(session, "local", _local_user(), "admin", config.local_token, days=None)
            schema.require_current(session)
        listener = socket.socket(fileno=fd) if fd else _listen(host, port)
        if as_json:
            click.echo(f'{{"port": {listener.getsockname()[1]}}}')
        log.info("listening on %s, port %s", *listener.getsockname()[:2])
        app = create_app(database, config)
        settings = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        server, ended = uvicorn.Server(settings), threading.Event()
        watch = partial(_leave_if_outdated, database, server, ended)
        threading.Thread(target=repeat, args=[watch, ended], name="schema", daemon=True).start()
        server.run([listener])
        sys.exit(1 if ended.is_set() else 0)


def _leave_if_outdated(database: Database, server: uvicorn.Server, ended: threading.Event) -> None:
    """Another release may migrate the database while this process runs."""
    try:
        with database.transaction() as session:
            schema.require_current(session)
    except SettingsError as error:
        log.error("%s", error)
        ended.set()
        server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(
            f"The API cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}."
        ) from None


@main.command()
@json_option
def migrate(as_json: bool) -> None:
    with service(as_json):
        config = MigrationConfig.load()
        with Database(config.database_url, wake=lambda _queue: None).transaction() as session:
            if schema.migrate(session):
                audit.record(session, None, "migrate", {"schema": schema.head()})
            secret = config.admin_token
            if token := secret and tokens.admit(session, "admin", "admin", "admin", secret, TOKEN_DAYS):
                audit.record(
                    session, None, "token create", {"id": token.id, "team": "admin", "role": "admin"}
                )
            access = "RSI_ADMIN_TOKEN is now an admin's token.\n" if token else ""
            if not tokens.any_admin(session):
                access = "No admin has a valid token. Migrate again, with a new one in RSI_ADMIN_TOKEN.\n"
            role = worker_role.name(session)
            if not worker_role.provide(session, config.worker_password):
                log.warning(
                    "No worker can start, because this role may not create theirs. As a superuser, run "
                    "CREATE ROLE \"%s\" LOGIN PASSWORD '...'. Then migrate again without RSI_WORKER_PASSWORD, "
                    "and give workers that login.",
                    role,
                )
        said = f"The database has schema {schema.head()}. Workers log in as {role}.\n{access}next: rsi serve"
        click.echo(f'{{"schema": "{schema.head()}", "next": "rsi serve"}}' if as_json else said)


gc.freeze()
gc.set_threshold(50_000)
gc.enable()
main()
