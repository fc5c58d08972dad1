"""`rsi bulk apply` and `rsi bulk revert`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from rsi_cli import output, terminal
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import changes, following, pull_requests
from rsi_cli.bulk.deciding import BatchGate
from rsi_cli.bulk.gathering import MemberCollector, read_list
from rsi_cli.commands import options
from rsi_cli.commands.bulk.batch import conclude, find, follow_or_stop
from rsi_cli.project import edits_file, layers
from rsi_core.batches.wording import where
from rsi_core.errors import Refused, UsageError
from rsi_core.repositories.repository_list import each_once
from rsi_core.runs.kinds.apply import ApplyRun
from rsi_core.settings.schema import resolve
from rsi_core.wire.batches import NewBatch

limit_option = click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="Deliver to at most N repositories, and leave the others pending.",
)


@click.command()
@click.argument("file", metavar="LIST")
@click.option("--edits", type=click.Path(path_type=Path), metavar="FILE", help="The edits to make.")
@click.option("--adoption", type=lookup.NUMBER, metavar="N", help="The adoption whose change is to be made.")
@options.yes
@options.pr
@limit_option
@options.host_of_each
@options.trust
@options.force
@click.option(
    "--strict", is_flag=True, help="Exit 1 if any repository failed, or else 3 if the gate refused one."
)
def apply(
    file: str,
    edits: Path | None,
    adoption: int | None,
    yes: bool,
    pr: bool,
    limit: int | None,
    trust: bool,
    force: bool,
    strict: bool,
) -> None:
    """Make one change in each repository of a list, at no cost."""
    if (edits is None) == (adoption is None):
        raise UsageError("Name the change with one of --edits FILE and --adoption N.")
    text, below = edits_file.read_without_secrets(edits) if edits else None, layers.files(None)
    resolve(below)
    rows, client = read_list(file, has_task=True), Client.connect()
    collected = MemberCollector(client, below, [], force, trust, ApplyRun.traits, fake=False)
    for row in each_once(rows):
        collected.add(row)
    new = NewBatch(
        kind="apply",
        edits=text,
        adoption=adoption,
        pr=pr,
        layers=below,
        handoff=client.handoff(),
        key=os.urandom(16).hex(),
        members=collected.members,
        left_out=collected.left_out,
    )
    batch = follow_or_stop(client, client.post("/batches", new.model_dump(), repeatable=True))
    gate = BatchGate(client, batch, force, pr)
    if "aborted" not in batch["counts"]:
        for each in following.report(client, batch)["repositories"]:
            if each["outcome"] == "failed":
                output.progress(f"{each['repo']}: {each['reason']}")
        until_interrupted(gate, lambda: gate.adopt(yes=yes, limit=limit))
    conclude_gate(gate, waited=True, strict=strict)
    click.get_current_context().exit(
        3 if gate.refused and (strict or not (gate.adoptions or gate.groups)) else 0
    )


def go_on(gate: BatchGate, yes: bool, limit: int | None) -> NoReturn:
    """`rsi bulk adopt`, for a batch of `rsi bulk apply`."""
    until_interrupted(gate, lambda: gate.adopt(yes=yes, limit=limit))
    conclude_gate(gate, held=[])
    click.get_current_context().exit(3 if gate.refused else 0)


@click.command()
@click.argument("batch", type=lookup.BATCH)
@click.option("--yes", is_flag=True, help="Revert without asking.")
@options.pr
@options.force
def revert(batch: int, yes: bool, pr: bool, force: bool) -> None:
    """Take all that a batch has delivered back out, and give up what it has not."""
    client, found = find(batch)
    if terminal.is_present() and not yes:
        output.progress(f"{following.summary(found)}\n{found['task']}")
        if not terminal.confirm("Take this batch's change back out of every repository?"):
            raise Refused("Nothing was changed.")
    gate = BatchGate(client, found, force, pr, reverting=True)
    until_interrupted(gate, gate.revert)
    conclude_gate(gate)
    click.get_current_context().exit(3 if gate.refused else 0)


def until_interrupted(gate: BatchGate, work: Callable[[], None]) -> None:
    try:
        work()
    except KeyboardInterrupt:
        output.progress("Stopping the batch. What a worker has begun to deliver still arrives.")
        conclude(gate.client.post(f"{following.path(gate.batch)}/stop", repeatable=True))
        click.get_current_context().exit(1)


def conclude_gate(gate: BatchGate, *, waited: bool = False, **more: Any) -> None:
    made = pull_requests.see_to(gate.client, gate.batch, gate.adoptions, ask=gate.pr, reverts=gate.reverting)
    batch = gate.client.get(following.path(gate.batch))
    report = following.report(gate.client, batch) if gate.refused else None
    if report:
        batch["next"] = changes.next_command(report)
    if not output.wants_json():
        for adoption in made:
            output.say(f"{adoption['project']}: {where(adoption)}")
        if report and (advice := changes.trials_advice(report)):
            output.say(advice)
    conclude(batch, waited=waited, adoptions=made, refused=gate.refused, reviews=gate.groups, **more)
    # A batch that began with --pr opens them without the flag.
    if gate.pr or any(each["pr"] for each in made):
        pull_requests.exit_if_unopened(batch, reverts=gate.reverting)
