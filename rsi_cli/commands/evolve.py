"""`rsi evolve`."""

from typing import Any

import click

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.project import checkout, layers, location
from rsi_cli.render.trial import figures
from rsi_cli.runs import following, forecasting
from rsi_cli.runs.submitting import Request
from rsi_cli.suites import providing, sides
from rsi_cli.suites.packing import Packer
from rsi_core.errors import Refused
from rsi_core.evolution import caps
from rsi_core.evolution.request import TASK, Evolution
from rsi_core.forecast import wording
from rsi_core.forecast.arithmetic import time_for
from rsi_core.runs.kinds.evolve import EvolveRun
from rsi_core.settings.schema import resolve
from rsi_core.wire.views import RunView


@click.command()
@options.no_words("evolve", "searches on a suite of tasks")
@options.suite
@options.rollouts_of_search
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Repeat an earlier search's random choices.")
@options.host
@options.model
@options.editor_model
@options.max_usd
@options.max_minutes
@options.fake
@click.option("--yes", is_flag=True, help="Adopt without asking, if the closing trial proves a gain.")
@options.force
@options.queue
@options.detach
def evolve(**given: Any) -> None:
    """Search for edits that make the harness better, and try them on held-out tasks.

    If the project has no suite, it first mines one from the history and plants faults in the code.
    """
    asked = Evolution(max_rollouts=given["max_rollouts"], seed=given["seed"])
    asked.check()
    here, yes, force, detach = location.find(), given["yes"], given["force"], given["detach"]
    flags = {name: given[name] for name in ("model", "editor_model", "max_usd", "max_minutes")}
    settings = resolve([*layers.files(here), *layers.overrides(flags)]).settings
    if is_new := given["suite"] is None and providing.is_needed(here):
        # Making a suite takes long, so whatever would stop the search must show before it.
        if not force:
            checkout.require_clean(here, checkout.surface_of(here), settings)
        if not layers.fake_scenario(given["fake"]):
            Client.connect().require_sandbox()
            _forecast(here, asked, flags, forecasting.may_ask(yes=yes, detach=detach))
        providing.provide(here)
    packer = Packer.of(given["suite"])
    if not is_new:
        providing.note_if_only_mined(packer.file, packer.tasks)
    request = Request(
        EvolveRun,
        TASK,
        flags,
        rollouts=asked.max_rollouts,
        fake=given["fake"],
        force=force,
        queue=given["queue"],
        attached=not detach,
        yes=yes,
        forewarned=is_new,
        extras=lambda client: {"suite": packer.upload(client, search=True), "evolution": asked},
    )
    client, run = sides.submit(request, packer.file)
    if yes and detach:
        output.progress(following.STAYS_PENDING)
    conclude(following.follow_and_adopt(client, run, yes=yes, force=force, detach=detach))


def conclude(run: RunView) -> None:
    following.conclude(
        run,
        **figures(run),
        held_out=run["split"]["held_out"] if run["split"] else [],
        edits=run["search"]["edits"] if run["search"] else [],
        proved=run["search"] and run["search"]["proved"],
    )


def _forecast(here: location.Project, asked: Evolution, flags: dict[str, Any], asking: bool) -> None:
    files = [time_for(asked.max_rollouts), *layers.files(here)]
    found = forecasting.before_submitting(here, "evolve", files, layers.overrides(flags), asked)
    output.progress(f"Forecast for the search: {wording.summary(found)}")
    caps.require_room(asked.max_rollouts, found)
    if found["shortfalls"]:
        output.progress(f"warning: {wording.warning(found['shortfalls'])}")
        if asking and not forecasting.agreed():
            raise Refused("Nothing was spent, and no suite was made.")
