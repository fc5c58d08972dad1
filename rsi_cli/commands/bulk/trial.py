"""`rsi bulk trial`."""

from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.bulk import following, trials
from rsi_cli.bulk.deciding import BatchGate
from rsi_cli.commands import options
from rsi_cli.commands.bulk.apply import conclude_gate, until_interrupted
from rsi_cli.commands.bulk.batch import exit_code, find, follow_or_stop
from rsi_cli.runs.forecasting import may_ask
from rsi_core.errors import UsageError
from rsi_core.limits import MAX_ROLLOUTS


@click.command()
@click.argument("batch", type=lookup.BATCH)
@click.option("--max-usd", type=float, help="The cap for all the trials. Without it, they are only forecast.")
@click.option("--repo-max-usd", type=float, help="The cap for each trial. Default: none of its own.")
@click.option("--max-minutes", type=float, help="The time for each trial.")
@click.option(
    "--max-rollouts",
    type=click.IntRange(2, MAX_ROLLOUTS),
    help="The most rollouts that each trial counts. Default: as many as the gate advises.",
)
@options.model
@options.yes
@options.pr
@options.trust
@options.force
@options.detach
def trial(batch: int, yes: bool, pr: bool, force: bool, detach: bool, **given: Any) -> None:
    """Run the trials that a batch of `rsi bulk apply` requires, and adopt the change where it passes."""
    new = trials.prepare(batch, given)
    client, found = find(batch)
    if found["kind"] != "apply":
        raise UsageError(f"Batch b{batch} is not from `rsi bulk apply`. Name one that is.")
    gate = BatchGate(client, found, force, pr)
    # Nothing is paid for a change that no longer fits, or that fails the load check.
    rows = gate.review(yes=yes)
    new = trials.collect(gate, new, rows, given)
    if not new.members:
        output.progress("There is no trial to start.")
        conclude_gate(gate, trials=None, forecast=None)
        click.get_current_context().exit(3 if gate.refused else 0)

    begun, forecast = trials.submit(client, new, asking=may_ask(yes=yes, detach=detach))
    if detach:
        output.progress(f"{following.summary(begun)}\nOnce it has ended, run `rsi bulk adopt b{batch}`.")
        conclude_gate(gate, trials=begun, forecast=forecast, next=begun["next"])
        return
    tried = follow_or_stop(client, begun)
    output.progress(following.summary(tried))
    if tried["status"] != "stopped":
        by_place = {(row["repo"], row["ref"]): row for row in rows}
        for each in following.report(client, tried)["repositories"]:
            if each["outcome"] != "probed":
                gate.refuse(
                    by_place[each["repo"], each["ref"]], f"Its trial has no verdict. {each['reason']}"
                )
        ended = {row["run"] for row in rows if row["needs_trial"]} - {each["run"] for each in gate.refused}
        until_interrupted(gate, lambda: gate.adopt(yes=yes, only=ended))
    if "aborted_budget" in tried["counts"]:
        output.progress(
            f"`rsi bulk retry {tried['batch']} --max-usd N` resumes what the batch's cap has ended."
        )
    conclude_gate(gate, trials=tried, forecast=forecast)
    is_cut = exit_code(tried) or "aborted_timeout" in tried["counts"]
    click.get_current_context().exit(1 if is_cut else 3 if gate.refused else 0)
