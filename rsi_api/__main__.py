"""The API's process."""

import getpass
import os
import socket

import click
import uvicorn

from rsi_api.app import create_app
from rsi_api.config import ApiConfig
from rsi_api.dispatch import Dispatcher, celery_app
from rsi_api.ledger import schema, teams
from rsi_api.ledger.database import Database
from rsi_api.service import service


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


@click.command()
@click.option("--fd", type=int, required=True, help="An inherited socket to listen on.")
def main(fd: int) -> None:
    with service():
        config = ApiConfig.load()
        database = Database(config.database_url, Dispatcher(celery_app(config.redis_url)).wake)
        with database.transaction() as session:
            if config.local_token:
                schema.migrate(session)
                teams.admit(session, "local", _local_user(), config.local_token)
            schema.require_current(session)
        settings = uvicorn.Config(
            create_app(database), log_config=None, access_log=False, timeout_graceful_shutdown=2
        )
        uvicorn.Server(settings).run([socket.socket(fileno=fd)])


main()
