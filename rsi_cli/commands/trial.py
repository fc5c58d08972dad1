"""`rsi trial`."""

import posixpath
from contextlib import suppress
from typing import Any

import click
from click.core import ParameterSource

import rsi_hosts
from rsi_cli import output
from rsi_cli.api import lookup, uploads
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import checkout, host, layers, location
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_cli.render import trial as render
from rsi_cli.render.benefit import no_sign_for
from rsi_cli.render.progress import Progress
from rsi_cli.render.run import show_outcome
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites.packing import Packer
from rsi_core.errors import NotFound, UsageError
from rsi_core.harness.surface import Surface
from rsi_core.pruning import places
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.settings.schema import resolve
from rsi_core.trials import changes, unloaded, wording
from rsi_core.trials.requirements import MARGIN, REQUIREMENTS
from rsi_core.wire.requests import Continuation, Place, Resumption, Trial
from rsi_core.wire.views import UNFINISHED, RunView
from rsi_hosts.choice import Choice


class NothingChanged(UsageError):
    """With --detailed-exit-codes only. Without it, this and `_NOT_PROVED` share their exit codes with errors."""

    code, exit_code = "nothing_changed", 5


_NOT_PROVED = 6


def _model(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not name.strip():
        raise click.BadParameter("give a model, as for --model.")
    return name and name.strip()


@click.command()
@click.argument("label", required=False, shell_complete=lookup.complete_labels)
@options.run_option
@options.keep
@click.option(
    "--against", metavar="REF", help="Compare the working tree's harness with the one at this commit."
)
@click.option(
    "--against-model",
    metavar="P/M",
    callback=_model,
    help="Compare --model, or else the project's model, with this baseline, on today's harness.",
)
@click.option(
    "--attach", type=lookup.NUMBER, metavar="RUN", help="Wait for a trial that has begun, and report it."
)
@click.option(
    "--continue",
    type=lookup.NUMBER,
    metavar="RUN",
    help="Give a run's undecided trial more rollouts, up to --max-rollouts in all.",
)
@options.suite
@options.max_rollouts
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Repeat an earlier trial's order of tasks.")
@click.option(
    "--require",
    type=click.Choice(REQUIREMENTS, case_sensitive=False),
    help="Go on until this is shown, and exit 3 if it is not. cheaper includes no-worse.",
)
@click.option(
    "--detailed-exit-codes",
    is_flag=True,
    help="Exit 5 if the harness has not changed, and 6 if --require is not met, so that 1 to 4 mean errors.",
)
@options.margin
@options.markdown
@options.trust
@options.of_rollouts
def trial(**given: Any) -> None:
    """Compare two harnesses, or two models, in pairs of rollouts on the suite's tasks."""
    is_candidate = bool(given["label"] or given["keep"]) or given["run"] is not None
    others = ("against", "against_model", "attach", "continue")
    if sum((is_candidate, *(given[name] is not None for name in others))) > 1:
        raise UsageError(
            "Give one of these: a run's candidate, --against REF, --against-model P/M, --attach RUN, "
            "or --continue RUN."
        )
    # The other requirements also set what the trial aims at.
    if given["detach"] and (given["require"] == "better" or given["markdown"]):
        raise UsageError(
            "--require better and --markdown need the result. Detach without them, then use --attach RUN."
        )
    if given["attach"] is not None:
        if given["margin"]:
            raise UsageError(
                "A trial's margin is fixed when it starts. Leave out --margin, or start a new trial."
            )
        client = Client.connect()
        if (run := lookup.run(client, given["attach"]))["kind"] == "score":
            raise UsageError(f"Run {run['run']} has no trial. `rsi watch {run['run']}` shows its score.")
        run = following.follow(client, run, Progress())
        if not run["trial"] and run["counts"] != "rollouts":
            raise UsageError(f"Run {run['run']} has no trial.")
        _conclude(run, given, run["next"])
        return

    if given["continue"] is not None:
        _continue(given)
        return

    if given["against_model"]:
        request, require = _of_models(given), given["require"]
    else:
        request = _request(given)
        files = layers.files(None if request.repo else location.find())
        require = given["require"] or resolve(files).settings.trial_aim
    output.progress(
        f"{wording.aim(require, given['margin'] or MARGIN, given['max_rollouts'])} {wording.SCOPE}"
    )
    _see_through(*submit(request), given)


def _see_through(client: Client, run: RunView, given: dict[str, Any]) -> None:
    if given["detach"]:
        attach = f"rsi trial --attach {run['run']}{f' --require {aim}' if (aim := given['require']) else ''}"
        attach += " --detailed-exit-codes" if given["detailed_exit_codes"] else ""
        _conclude(following.announce_detached(client, run), given | {"require": None}, attach)
        return
    run = following.follow_to_end(client, run)
    _conclude(run, given, _next_command(client, run))


def _next_command(client: Client, run: RunView) -> str:
    """A trial of another run's candidate leads back to that run."""
    found = run["trial"]
    if not (found and found["verdict"] and found["tried"]) or run["next"] == found["next"]:
        return run["next"]
    source = lookup.run(client, int(found["tried"]["run"]))
    label = found["tried"]["label"] or source["selected"]
    if keep := places.flags(found["tried"]["keep"]):
        is_worse = found["verdict"] == "worse"
        return f"rsi status {source['run']}" if is_worse else f"rsi adopt {label} --run {source['run']}{keep}"
    if found["verdict"] == "worse":
        # Declining a reflection would close its other candidates too.
        alone = source["outcome"] == "pending" and len(source["offers"]) < 2
        return f"rsi {'decline' if alone else 'status'} {source['run']}"
    if no_sign_for(source, label):
        return f"rsi show {source['run']}"
    return f"rsi adopt {label} --run {source['run']}"


def _continue(given: dict[str, Any]) -> None:
    fixed = {name: given[name] for name in ("margin", "suite", "seed", "model")}
    for name, value in (fixed | {"host": host.state().flag, "fake": given["fake"] or None}).items():
        if value is not None:
            raise UsageError(f"A trial keeps what it began with. Leave out --{name}, or start a new trial.")
    client = Client.connect()
    run = lookup.run(client, given["continue"])
    if not run["fake"]:
        client.require_sandbox()
    is_sized = click.get_current_context().get_parameter_source("max_rollouts") != ParameterSource.DEFAULT
    body = Resumption(
        overrides=layers.overrides({name: given[name] for name in ("max_usd", "max_minutes")}),
        handoff=client.handoff(),
        # A loop needs its project's lock again.
        queue=True,
        trial=Continuation(
            max_rollouts=given["max_rollouts"] if is_sized else None, require=given["require"]
        ),
    )
    _see_through(client, client.post(f"/runs/{run['run']}/resume", body.model_dump()), given)


def _asked(given: dict[str, Any]) -> dict[str, Any]:
    """The fields that every new `Trial` has."""
    fields = {name: given[name] for name in ("max_rollouts", "seed", "require")}
    return fields | {"margin": given["margin"] or MARGIN}


def _of_models(given: dict[str, Any]) -> Request:
    baseline, candidate = given["against_model"], given["model"] or "the project's model"
    if layers.fake_scenario(given["fake"]):
        fix = "Leave out --fake" if given["fake"] else "Unset PI_RSI_FAKE"
        raise UsageError(f"The fake agent calls no model, so it cannot compare two. {fix}.")
    if baseline == candidate:
        raise UsageError(wording.same_model(baseline))
    packer, fields = Packer.of(given["suite"]), {"trial": Trial(**_asked(given)), "against_model": baseline}
    return Request(
        TrialRun,
        f"try {candidate} against {baseline}",
        {name: given[name] for name in ("model", "max_usd", "max_minutes")},
        rollouts=given["max_rollouts"],
        force=given["force"] or not packer.uses_working_tree,
        attached=not given["detach"],
        extras=lambda client: {"suite": packer.upload(client), **fields},
    )


def _request(given: dict[str, Any]) -> Request:
    here, source, left_out = location.find(), None, None
    if given["against"] is None:
        if (known := _run_of_candidate(given["run"])) and known["repo"] and known["project"] != here.key:
            return _of_remote(given, known)
        if known and known["project"] != here.key:
            raise NotFound(
                f"This project has no run {known['run']}. Go into a checkout of {known['project']}."
            )
        # A candidate is tried on the host that it was made on, unless a flag or a variable names another.
        if known and known["host"] and not host.named():
            host.state().chosen[here.folder] = Choice(known["host"])
        baseline = today = checkout.surface_of(here)
    else:
        baseline, today = (files := Files(here)).harnesses(given["against"])
        left_out = not_loaded(files, given["against"], [baseline, today])
        # A change that needs no trial needs no suite either.
        if given["detailed_exit_codes"] and baseline.sha == today.sha:
            raise NothingChanged(_nothing_to_compare(here, given["against"], left_out))
    packer = Packer.of(given["suite"], [baseline])
    if given["against"] is None:
        source = lookup.run(Client.connect(), given["run"], prefer="loop")
        task = _task(given, source)
    elif baseline.sha == today.sha:
        raise UsageError(_nothing_to_compare(here, given["against"], left_out))
    else:
        task = f"try the working tree's harness against {given['against']}"
        output.progress(changes.sentence(changes.of(baseline.changes_to(today))))
        if left_out:
            output.progress(f"note: {left_out} The trial does not compare those.")

    def extras(client: Client) -> dict[str, object]:
        if source:
            rival = _candidate(given, source)
        else:
            rival = Trial(**_asked(given), surface=uploads.send_surface(client, today))
        return {"suite": packer.upload(client), "trial": rival}

    flags = {name: given[name] for name in ("model", "max_usd", "max_minutes")}
    force = given["force"] or not packer.uses_working_tree
    return Request(
        TrialRun,
        task,
        flags,
        rollouts=given["max_rollouts"],
        fake=given["fake"],
        force=force,
        attached=not given["detach"],
        surface=baseline,
        extras=extras,
    )


def _nothing_to_compare(here: Project, ref: str, left_out: str | None) -> str:
    if left_out:
        return f"{left_out} All that it does load is as at {ref}, so a trial on {here.host} has nothing to compare."
    return (
        f"The harness is the same as at {ref}, so there is nothing to compare. "
        f"Only what {here.host} loads counts. Files that git ignores, edits that it was told to overlook, "
        "and secrets in the settings are no difference."
    )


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


def _run_of_candidate(number: int | None) -> RunView | None:
    """It starts no cluster that was never used, and leaves a run that is not there for a later error."""
    with suppress(UsageError):
        if client := Client.if_used():
            return lookup.run(client, number, prefer="loop")
    return None


def _task(given: dict[str, Any], source: RunView) -> str:
    keeping = f", keeping {', '.join(given['keep'])}" if given["keep"] else ""
    return f"try {given['label'] or source['selected'] or 'a candidate'} of run {source['run']}{keeping}"


def _candidate(given: dict[str, Any], source: RunView) -> Trial:
    keep = [Place.model_validate(each) for each in places.fields(given["keep"])]
    return Trial(**_asked(given), run=int(source["run"]), label=given["label"], keep=keep)


def _of_remote(given: dict[str, Any], source: RunView) -> Request:
    """Outside a checkout of the run's repository, workers fetch it and take the suite that it has committed."""
    if given["suite"]:
        raise UsageError(f"--suite needs a checkout of {source['repo']}. Go into one, or leave it out.")
    return Request(
        TrialRun,
        _task(given, source),
        {name: given[name] for name in ("model", "max_usd", "max_minutes")},
        repo=source["repo"],
        ref=source["ref"],
        host=source["host"],
        trust=given["trust"],
        rollouts=given["max_rollouts"],
        fake=given["fake"],
        attached=not given["detach"],
        extras=lambda _client: {"trial": _candidate(given, source)},
    )


def _conclude(run: RunView, given: dict[str, Any], next_command: str) -> None:
    found = run["trial"]
    if given["markdown"] and not output.wants_json():
        say(render.markdown(run))
    else:
        data = {**run, **render.figures(run), "next": next_command}
        output.result(data, lambda: None if run["state"] != "done" else show_outcome(run))
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)
    if given["require"] and not (found and given["require"] in wording.met(found)):
        click.get_current_context().exit(_NOT_PROVED if given["detailed_exit_codes"] else 3)
