"""`rsi prune`."""

from typing import Any

import click

import rsi_hosts
from rsi_cli import output
from rsi_cli.commands import options
from rsi_cli.project import checkout, layers, location
from rsi_cli.render.trial import figures
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites.packing import Packer
from rsi_core.limits import MAX_ROLLOUTS
from rsi_core.pruning import decisions
from rsi_core.pruning.budget import DEFAULT_ROLLOUTS, Pruning
from rsi_core.runs.kinds.prune import PruneRun
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.trials.requirements import MARGIN


@click.command()
@options.no_words("prune", "measures the whole harness")
@options.suite
@click.option(
    "--max-rollouts",
    type=click.IntRange(2, MAX_ROLLOUTS),
    default=DEFAULT_ROLLOUTS,
    show_default=True,
    help="The most rollouts that count, with those of the closing trial.",
)
@options.margin
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Repeat an earlier pruning's random choices.")
@options.host
@options.model
@options.max_usd
@options.max_minutes
@options.fake
@options.yes
@options.force
@options.queue
@options.detach
def prune(**given: Any) -> None:
    """Measure the parts of the harness on the suite, and offer it without those that do not earn their tokens."""
    asked = Pruning(max_rollouts=given["max_rollouts"], margin=given["margin"] or MARGIN, seed=given["seed"])
    here, yes, detach = location.find(), given["yes"], given["detach"]
    settings = resolve(layers.files(here)).settings
    records = decisions.before(rsi_hosts.get(here.host).loading, checkout.surface_of(here), settings)
    screened = sum(each.decision is None for each in records)
    rollouts, packer = asked.screening(screened), Packer.of(given["suite"])
    output.progress(
        f"The harness has {count(len(records), 'part')}: {len(records) - screened} protected, and {screened} to "
        f"screen in {rollouts} rollouts. A trial of up to {asked.max_rollouts - rollouts} more then tests the "
        f"lean harness against the whole, with a {100 * asked.margin:g}-point margin."
    )
    request = Request(
        PruneRun,
        "prune the harness",
        {name: given[name] for name in ("model", "max_usd", "max_minutes")},
        rollouts=asked.max_rollouts,
        fake=given["fake"],
        force=given["force"],
        queue=given["queue"],
        attached=not detach,
        yes=yes,
        extras=lambda client: {"suite": packer.upload(client), "pruning": asked},
    )
    client, run = submit(request)
    if yes and detach:
        output.progress(following.STAYS_PENDING)
    run = following.follow_and_adopt(client, run, yes=yes, force=given["force"], detach=detach)
    following.conclude(run, **figures(run), parts=run["pruning"]["parts"] if run["pruning"] else [])
