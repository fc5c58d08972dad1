"""`rsi bulk adopt`."""

from contextlib import chdir, nullcontext

import click

from rsi_cli import output
from rsi_cli.adoption import gate
from rsi_cli.api import lookup
from rsi_cli.bulk import following, pull_requests
from rsi_cli.bulk.deciding import BatchGate
from rsi_cli.commands import options
from rsi_cli.commands.bulk import apply
from rsi_cli.commands.bulk.batch import batch_argument, conclude, find
from rsi_cli.render.run import show_delivered
from rsi_core.errors import Forbidden, RsiError, Unreachable, UsageError
from rsi_core.wire.views import AdoptionView


@click.command()
@batch_argument
@options.yes
@options.pr
@apply.limit_option
@options.force
def adopt(batch: int | None, yes: bool, pr: bool, limit: int | None, force: bool) -> None:
    """Review a batch's pending candidates in turn. A refused one does not stop the rest."""
    client, found = find(batch)
    if found["kind"] == "trial":
        raise UsageError(f"Batch {found['batch']} has only trials: {found['task']}. Name that batch instead.")
    if found["kind"] == "apply":
        apply.go_on(BatchGate(client, found, force, pr), yes, limit)
    rows = [row for row in following.report(client, found)["repositories"] if row["outcome"] == "pending"]
    adopted: list[AdoptionView] = []
    refused, held = [], []
    for position, row in enumerate(rows, 1):
        output.progress(f"\n[{position} of {len(rows)}] {row['repo']}, run {row['run']}")
        assert row["run"] is not None
        run = lookup.run(client, int(row["run"]))
        try:
            with nullcontext() if run["repo"] else chdir(row["repo"]):
                decision = gate.decide(client, run, {}, yes=yes and not run["hold"], force=force, pr=pr)
        except (Forbidden, Unreachable):
            raise
        except (RsiError, OSError) as error:
            output.progress(f"It stays pending: {error}")
            refused.append({"repo": row["repo"], "run": row["run"], "message": str(error)})
            continue
        if decision.adoption:
            show_delivered(decision.adoption)
        if run["hold"] and not decision.adoption:
            output.progress(f"It stays pending, because {run['hold']}.")
            held.append({"repo": row["repo"], "run": row["run"], "hold": run["hold"]})
        adopted += filter(None, [decision.adoption])
        if decision.interrupted or len(adopted) == limit:
            break
    adopted = pull_requests.see_to(client, found, adopted, ask=pr)
    conclude(found := client.get(following.path(found)), adoptions=adopted, refused=refused, held=held)
    if pr:
        pull_requests.exit_if_unopened(found)
    click.get_current_context().exit(3 if refused else 0)
