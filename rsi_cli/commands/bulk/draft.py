"""`rsi bulk draft`."""

from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import drafting, following
from rsi_cli.commands import options
from rsi_cli.commands.bulk.batch import batch_argument, find
from rsi_cli.output import say
from rsi_cli.render.run import show_outcome
from rsi_cli.runs.following import announce_detached, conclude, follow_to_end
from rsi_core.errors import UsageError
from rsi_core.text import count
from rsi_core.wire.views import DraftView


@click.command()
@batch_argument
@click.option(
    "--friction",
    "rank",
    type=click.IntRange(min=1),
    metavar="N",
    help="Which friction, by its place in the report. Default: the first.",
)
@click.option(
    "--run", "number", type=lookup.NUMBER, help="Save what this earlier run has drafted, at no cost."
)
@click.option(
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder for the edits and the list. Default: this one.",
)
@options.host_of_each
@options.model
@options.max_usd
@options.max_minutes
@options.detach
def draft(
    batch: int | None, rank: int | None, number: int | None, folder: Path, detach: bool, **flags: Any
) -> None:
    """Draft one fix for a batch's top friction, for `rsi bulk apply`. It changes no repository."""
    if number is None:
        client, found = find(batch)
        run = drafting.submit(client, following.report(client, found), rank or 1, flags, detach=detach)
    elif batch is not None or rank or any(value is not None for value in flags.values()):
        raise UsageError("--run names a draft that exists, so it takes no batch, friction, model or cap.")
    elif (run := lookup.run(client := Client.connect(), number))["kind"] != "draft":
        raise UsageError(f"Run {number} is not from `rsi bulk draft`. Leave out --run to draft a fix.")
    if detach:
        conclude(announce_detached(client, run))
        return
    show_outcome(run := follow_to_end(client, run))
    if (drafted := run["draft"]) is None:
        conclude(run)
    elif drafted["edits"] is None:
        said = f"The editor found no change that would help everywhere. {drafted['notes']}".rstrip()
        output.result(
            {**run, "edits": None, "list": None, "next": f"rsi bulk report {drafted['batch']}"}, said
        )
    else:
        edits, listing = drafting.save(run["run"], drafted, folder)
        saved = {
            "edits": str(edits),
            "list": str(listing),
            "next": drafting.apply_command(drafted, edits, listing),
        }
        output.result({**run, **saved}, lambda: _show(drafted, edits, listing))


def _show(drafted: DraftView, edits: Path, listing: Path) -> None:
    say(f"\n{drafted['edits']}")
    if drafted["missing"]:
        say(f"warning: it names what some repositories lack: {', '.join(drafted['missing'])}.")
    say(f"No probe has tried this fix. It is from the evidence of {count(len(drafted['shown']), 'run')}.")
    say(
        f"Wrote it to {edits}, and the affected repositories ({len(drafted['repositories']):,}) to {listing}."
    )
