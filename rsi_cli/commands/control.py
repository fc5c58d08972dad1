"""`rsi watch`, `rsi stop` and `rsi resume`."""

import click

from rsi_cli import output
from rsi_cli.adoption import tracking
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.project import layers
from rsi_cli.render.benefit import no_sign_for, show_no_sign
from rsi_cli.render.progress import Progress, events, now
from rsi_cli.render.run import headline, show_outcome
from rsi_cli.runs import following, forecasting
from rsi_core.wire.views import UNFINISHED


@click.command()
@options.run_argument
@click.option("--once", is_flag=True, help="Show where the run stands, and leave.")
@click.option(
    "--lines", type=click.IntRange(min=0), default=20, show_default=True, help="Earlier events to show."
)
def watch(run: int | None, once: bool, lines: int) -> None:
    """Follow a run's stage, time, spend and notes. Ctrl-C only leaves."""
    client = Client.connect()
    found = lookup.run(client, run, prefer="live")
    if once:
        earlier = list(events(found).values())[-lines:] if lines else []
        if not output.wants_json():
            show_no_sign(no_sign_for(found))
        output.result(found, "\n".join([headline(found), *earlier, now(found)]))
        return
    try:
        ended = following.follow(client, found, Progress(seen=found, lines=lines))
    except KeyboardInterrupt:
        left = client.get(f"/runs/{found['run']}")
        output.result(left, f"Stopped watching run {left['run']}.")
        return
    show_outcome(ended)
    following.conclude(ended)


@click.command()
@options.run_argument
def stop(run: int | None) -> None:
    """Stop a run now. Its agents are killed and its evidence is kept."""
    client = Client.connect()
    found = lookup.run(client, run, prefer="live")
    stopped = client.post(f"/runs/{found['run']}/stop", repeatable=True)
    said = "It had already ended." if found["state"] == "done" else "Its finished steps are kept."
    output.result(stopped, f"{headline(stopped)}. {said}")


@click.command()
@options.run_argument
@options.max_usd
@options.max_minutes
@options.yes
@options.pr
@options.force
@options.queue
@options.detach
def resume(
    run: int | None,
    max_usd: float | None,
    max_minutes: float | None,
    yes: bool,
    pr: bool,
    force: bool,
    queue: bool,
    detach: bool,
) -> None:
    """Go on with a stopped or failed run, from its finished steps."""
    overrides = layers.overrides({"max_usd": max_usd, "max_minutes": max_minutes})
    client = Client.connect()
    body = {
        "overrides": [layer.model_dump() for layer in overrides],
        "handoff": client.handoff(),
        "queue": queue,
    }
    found = lookup.run(client, run)
    if pr:
        tracking.require_remote(found["repo"])
    if not found["fake"]:
        client.require_sandbox()
    if found["outcome"] in UNFINISHED and forecasting.may_ask(yes=yes, detach=detach):
        forecasting.confirm_resuming(found, overrides)
        body["ask"] = not found["forecast"]
    resumed = client.post(f"/runs/{found['run']}/resume", body)
    following.conclude(
        following.follow_and_adopt(client, resumed, yes=yes, force=force, detach=detach, pr=pr)
    )
