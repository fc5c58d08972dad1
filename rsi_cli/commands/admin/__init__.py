"""`rsi admin`."""

import click

from rsi_cli.commands.admin import oversight, queues, teams, tokens, workers
from rsi_cli.commands.setup import services


@click.group(
    commands=[
        queues.queue,
        queues.abort,
        workers.worker,
        teams.team,
        tokens.token,
        oversight.model,
        oversight.cap,
        oversight.spend,
        oversight.audit,
        services.migrate,
    ]
)
def admin() -> None:
    """Run a cluster: queues, workers, teams, tokens and spend."""
