"""`rsi`, `rsi status` and `rsi runs`."""

from contextlib import suppress

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.project import location
from rsi_cli.render.benefit import no_sign_for, show_no_sign
from rsi_cli.render.run import headline, show_status, spent, when
from rsi_cli.render.table import show_list, show_table
from rsi_core.errors import NotFound
from rsi_core.runs.wording import standing
from rsi_core.text import count, one_line
from rsi_core.wire.views import RunSummary

# The default cap is too low for a search, and a figure here would be spent without a question.
START = "rsi evolve --max-usd DOLLARS"


@click.command()
@options.run_argument
def status(run: int | None) -> None:
    """Show a run's steps, cost and result. Default: the latest."""
    found = lookup.run(Client.connect(), run)
    output.result(found, lambda: show_status(found))


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="List the runs of every project.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many runs.")
def runs(everywhere: bool, limit: int) -> None:
    """List this project's recent runs."""
    key = None if everywhere else location.find().key
    found: list[RunSummary] = Client.connect().get("/runs", project=key, limit=limit)["runs"]
    header = ("run", "started", "kind", "state", "spent", "domain", "task")
    data = {"runs": found, "next": None if found else START}
    elsewhere = "" if everywhere else " in this project. `rsi runs --all` covers every project"
    output.result(
        data, lambda: show_list(map(_row, found), header, empty=f"There are no runs yet{elsewhere}.")
    )


def _row(run: RunSummary) -> tuple[object, ...]:
    kind, task = f"{run['kind']} (fake)" if run["fake"] else run["kind"], one_line(run["task"], 60)
    return run["run"], when(run["created"]), kind, standing(run), spent(run), run["domain"], task


def overview() -> None:
    """Where this project stands, and the next command."""
    from rsi_cli.project import checkout, layers
    from rsi_core.harness.skills import always_on_size
    from rsi_core.settings.schema import resolve

    here, latest = location.find(), None
    settings, surface = resolve(layers.files(here)).settings, checkout.surface_of(here, nested=False)
    if client := Client.if_used():
        with suppress(NotFound):
            latest = lookup.run(client, None, prefer="live")
    is_set_up = settings.verifier or here.own_files.is_set_up
    next_command = START if is_set_up else "rsi init"
    if latest and latest["outcome"] not in ("probed", "adopted", "unchanged", "declined"):
        next_command = latest["next"]

    components = [surface.component(path) for path in surface.files]
    rules = surface.rules if surface.rules in surface.files else "no rules file"
    rows = [
        ("project", here.folder),
        ("host", here.host),
        (
            "harness",
            f"{rules}, {count(components.count('skill'), 'skill')}, {count(components.count('prompt'), 'prompt')}",
        ),
        ("always on", f"{always_on_size(surface):,} characters"),
        ("verifier", settings.verifier or "none"),
        ("latest", f"{headline(latest)}\n{one_line(latest['task'], 80)}" if latest else "no runs yet"),
    ]
    data = {
        "project": here.key,
        "host": here.host,
        "folder": str(here.folder),
        "verifier": settings.verifier,
        "latest": latest,
    }

    def show() -> None:
        show_no_sign(no_sign_for(latest) if latest else None)
        show_table(rows)

    output.result(data | {"next": next_command}, show)
