"""`rsi bulk report`."""

from collections.abc import Mapping, Sequence

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import following, pull_requests
from rsi_cli.bulk import report as reports
from rsi_cli.bulk import since as changes
from rsi_cli.commands.bulk.batch import batch_argument, find


@click.command()
@batch_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "markdown"], case_sensitive=False),
    default="table",
)
@click.option("--friction", is_flag=True, help="As CSV, give the friction in place of the repositories.")
@click.option(
    "--since", type=lookup.BATCH, help="Show what is new, worse and fixed since this earlier batch."
)
def report(batch: int | None, form: str, friction: bool, since: int | None) -> None:
    """Show each repository's result, and the friction that recurs."""
    if friction and form != "csv":
        raise click.UsageError("--friction goes with --format csv. The other formats hold it anyway.")
    if friction and since is not None:
        raise click.UsageError("--since shows the changes in friction anyway. Leave --friction out.")
    if form == "json":
        output.use_json()
    if since is not None:
        _report_changes(batch, since, form)
        return
    client, found = find(batch)
    whole = following.report(client, found)
    rows: Sequence[Mapping[str, object]] = whole["friction"] if friction else reports.repository_rows(whole)
    fields: Sequence[str] = reports.FRICTION_FIELDS if friction else reports.REPOSITORY_FIELDS
    if (whole["pull_requests"] or whole["revert_pull_requests"]) and not friction:
        rows = [
            {**row, **pull_requests.cells(each)}
            for row, each in zip(rows, whole["repositories"], strict=True)
        ]
        fields = [*fields, *pull_requests.FIELDS]
    if whole["kind"] == "lint" and not friction:
        rows, fields = reports.finding_rows(whole), reports.FINDING_FIELDS
    shows = {"csv": lambda: reports.show_csv(rows, fields), "markdown": lambda: reports.show_markdown(whole)}
    # A line of advice would spoil a file.
    advice = None if form in shows and not output.wants_json() else whole["draft"]
    output.result({**whole, "next": advice}, shows.get(form, lambda: reports.show(whole)))


def _report_changes(batch: int | None, since: int, form: str) -> None:
    client = Client.connect()
    found = client.get("/batches/latest", like=since) if batch is None else client.get(f"/batches/{batch}")
    changed = client.get(f"{following.path(found)}/changes", since=since)
    show = {"csv": changes.show_csv, "markdown": changes.show_markdown}.get(form, changes.show)
    whole = following.report(client, found) if output.wants_json() else found
    output.result({**whole, "changes": changed, "next": None}, lambda: show(changed))
