"""`rsi trial`."""

import posixpath
from contextlib import suppress
from typing import Any

import click

import rsi_hosts
from rsi_cli import output
from rsi_cli.api import lookup, uploads
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import checkout, host, location
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_cli.render import trial as render
from rsi_cli.render.benefit import no_sign_for
from rsi_cli.render.progress import Progress
from rsi_cli.render.run import show_outcome
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites.packing import Packer
from rsi_core.errors import UsageError
from rsi_core.harness.surface import Surface
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.trials import changes, unloaded, wording
from rsi_core.wire.requests import Trial
from rsi_core.wire.views import UNFINISHED, RunView
from rsi_hosts.choice import Choice


@click.command()
@click.argument("label", required=False, shell_complete=lookup.complete_labels)
@options.run_option
@click.option(
    "--against", metavar="REF", help="Compare the working tree's harness with the one at this commit."
)
@click.option(
    "--attach", type=lookup.NUMBER, metavar="RUN", help="Wait for a trial that has begun, and report it."
)
@options.suite
@options.max_rollouts
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Repeat an earlier trial's order of tasks.")
@click.option(
    "--require", type=click.Choice(["better"], case_sensitive=False), help="Exit 3 on any other verdict."
)
@options.markdown
@options.host
@options.model
@options.max_usd
@options.max_minutes
@options.fake
@options.force
@options.detach
def trial(**given: Any) -> None:
    """Compare a candidate with today's harness, in pairs of rollouts on the suite's tasks."""
    is_candidate = bool(given["label"]) or given["run"] is not None
    if sum((is_candidate, given["against"] is not None, given["attach"] is not None)) > 1:
        raise UsageError("Give one of these: a run's candidate, --against REF, or --attach RUN.")
    if given["detach"] and (given["require"] or given["markdown"]):
        raise UsageError(
            "--require and --markdown need the result. Detach without them, then use --attach RUN."
        )
    if given["attach"] is not None:
        client = Client.connect()
        run = following.follow(client, lookup.run(client, given["attach"]), Progress())
        if not run["trial"] and run["counts"] != "rollouts":
            raise UsageError(f"Run {run['run']} has no trial.")
        _conclude(run, given, run["next"])
        return

    request, afterwards = _request(given)
    output.progress(f"{wording.reach(given['max_rollouts'])} {wording.SCOPE}")
    client, run = submit(request)
    if given["detach"]:
        _conclude(following.announce_detached(client, run), given, f"rsi trial --attach {run['run']}")
        return
    run = following.follow_to_end(client, run)
    next_command = run["next"]
    if afterwards and run["trial"] and run["trial"]["verdict"]:
        label = given["label"] or afterwards["selected"]
        next_command = f"rsi adopt {label} --run {afterwards['run']}"
        if run["trial"]["verdict"] == "worse":
            # Declining a reflection would close its other candidates too.
            alone = afterwards["outcome"] == "pending" and len(afterwards["offers"]) < 2
            next_command = f"rsi {'decline' if alone else 'status'} {afterwards['run']}"
        elif run["trial"]["verdict"] == "inconclusive" and no_sign_for(afterwards, label):
            next_command = f"rsi show {afterwards['run']}"
    _conclude(run, given, next_command)


def _request(given: dict[str, Any]) -> tuple[Request, RunView | None]:
    """The request, and the run whose candidate it tries, if there is one."""
    here, source, left_out = location.find(), None, None
    settings = {"max_rollouts": given["max_rollouts"], "seed": given["seed"]}
    if given["against"] is None:
        _take_host_of(given["run"], here)
        baseline = today = checkout.surface_of(here)
    else:
        baseline, today = (files := Files(here)).harnesses(given["against"])
        left_out = not_loaded(files, given["against"], [baseline, today])
    packer = Packer.of(given["suite"], [baseline])
    if given["against"] is None:
        source = lookup.run(Client.connect(), given["run"], prefer="loop")
        task = f"try {given['label'] or source['selected'] or 'a candidate'} of run {source['run']}"
    elif baseline.sha == today.sha and left_out:
        raise UsageError(
            f"{left_out} All that it does load is as at {given['against']}, so a trial on {here.host} has "
            "nothing to compare."
        )
    elif baseline.sha == today.sha:
        raise UsageError(
            f"The harness is the same as at {given['against']}, so there is nothing to compare. "
            f"Only what {here.host} loads counts. Files that git ignores, edits that it was told to overlook, "
            "and secrets in the settings are no difference."
        )
    else:
        task = f"try the working tree's harness against {given['against']}"
        output.progress(changes.sentence(changes.of(baseline.changes_to(today))))
        if left_out:
            output.progress(f"note: {left_out} The trial does not compare those.")

    def extras(client: Client) -> dict[str, object]:
        if source:
            rival = Trial(**settings, run=int(source["run"]), label=given["label"])
        else:
            rival = Trial(**settings, surface=uploads.send_surface(client, today))
        return {"suite": packer.upload(client), "trial": rival}

    flags = {name: given[name] for name in ("model", "max_usd", "max_minutes")}
    force = given["force"] or not packer.uses_working_tree
    return Request(
        TrialRun,
        task,
        flags,
        on_a_suite=True,
        fake=given["fake"],
        force=force,
        attached=not given["detach"],
        surface=baseline,
        extras=extras,
    ), source


def not_loaded(files: Files, ref: str, sides: list[Surface]) -> str | None:
    """A sentence on the files that have changed for an agent since `ref`, and are in neither harness."""
    here = files.project
    prefix = posixpath.join(here.subdir, "")
    changed = [path.removeprefix(prefix) for path in files.changed_since(ref) if path.startswith(prefix)]
    others = []
    # Of the hosts that load a file, the first is named.
    for name in sorted(rsi_hosts.HOSTS):
        # Another host's files may be beyond a limit, which is no fault of this trial.
        with suppress(UsageError):
            others += [checkout.surface_of(here, name)] if name != here.host else []
    clauses = unloaded.among(changed, sides, others)
    return unloaded.sentence(here.host, clauses) if clauses else None


def _take_host_of(number: int | None, here: Project) -> None:
    """A candidate is tried on the host that it was made on, unless a flag or a variable names another."""
    with suppress(UsageError):
        if not host.named() and (client := Client.if_used()):
            name = lookup.run(client, number, prefer="loop")["host"]
            host.state().chosen |= {here.folder: Choice(name)} if name else {}


def _conclude(run: RunView, given: dict[str, Any], next_command: str) -> None:
    found = run["trial"]
    verdict = found["verdict"] if found else None
    if given["markdown"] and not output.wants_json():
        say(render.markdown(run))
    else:
        figures = {key: found[key] if found else None for key in ("difference", "interval")}
        data = {**run, "verdict": verdict, **figures, "next": next_command}
        output.result(data, lambda: None if run["state"] != "done" else show_outcome(run))
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)
    if given["require"] and verdict != "better":
        click.get_current_context().exit(3)
