"""`rsi storage`."""

import click

from rsi_cli import output, terminal
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_core.errors import Refused
from rsi_core.text import count, storage_use


@click.command()
@options.no_words("storage", "shows what the team stores")
@click.option(
    "--keep-runs",
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="Delete the evidence of all but each project's newest N decided runs.",
)
@click.option("--yes", is_flag=True, help="Delete it without asking.")
def storage(keep_runs: int | None, yes: bool) -> None:
    """Show what the team stores, or free some of it."""
    client = Client.connect()
    if keep_runs is None:
        found = client.get("/storage")
    else:
        runs = f"all but the newest {count(keep_runs, 'decided run')}" if keep_runs else "every decided run"
        what = f"the evidence of {runs}, in each of the team's projects"
        if not (yes or (terminal.is_present() and terminal.confirm(f"Delete {what}?"))):
            raise Refused(f"Nothing was deleted. Add --yes to delete {what}.")
        found = client.post("/storage/free", {"keep_runs": keep_runs}, repeatable=True)

    def show() -> None:
        if keep_runs is not None:
            say(f"Deleted the evidence of {count(found['pruned_runs'], 'run')}.")
        say(f"The team stores {storage_use(found['stored_bytes'], found['storage_mb'])}.")
        if found.get("frees_more"):
            say(
                "More is freed later. What was used in the last hour stays, since a run may be about to need it."
            )

    output.result(found | {"next": "rsi runs"}, show)
