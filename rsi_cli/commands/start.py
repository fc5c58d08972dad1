"""`rsi start` and `rsi probe`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.adoption import tracking
from rsi_cli.commands import options
from rsi_cli.project import location
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_core.errors import UsageError
from rsi_core.runs.kinds.loop import LoopRun
from rsi_core.runs.kinds.probe import ProbeRun
from rsi_core.runs.submission import Submission
from rsi_core.trials import wording
from rsi_core.wire.requests import Trial

_FLAGS = ("k", "mode", "model", "max_usd", "max_minutes")
_shared = options.stacked(
    options.k,
    options.domain,
    options.host,
    options.model,
    options.max_usd,
    options.max_minutes,
    click.option("--repo", metavar="URL", help="Work on a git URL instead of this checkout."),
    click.option("--ref", help="The branch, tag or commit of --repo."),
    options.trust,
    options.fake,
    options.force,
    options.queue,
    options.detach,
    click.argument("task", nargs=-1),
)


def _task_command(function: Callable[..., None]) -> click.Command:
    # Options end where the task begins.
    return click.command(context_settings={"allow_interspersed_args": False})(_shared(function))


@_task_command
@options.mode
@options.yes
@options.pr
@click.option("--trial", is_flag=True, help="Try the selected candidate on the suite before the gate.")
@options.suite
@options.max_rollouts
def start(**given: Any) -> None:
    """Run the whole loop on a task, up to the gate."""
    _run(LoopRun, given)


@_task_command
def probe(**given: Any) -> None:
    """Run only the reference probes on a task, and digest them."""
    _run(ProbeRun, given)


def _run(kind: type[Submission], given: dict[str, Any]) -> None:
    yes, detach = given.get("yes", False), given["detach"]
    if given["ref"] and not given["repo"]:
        raise UsageError("--ref goes with --repo. A checkout is probed as it stands.")
    if pr := given.get("pr", False):
        tracking.require_remote(given["repo"])
    _warn_of_options_in(given["task"])
    request = Request(
        kind,
        task=" ".join(given["task"]),
        flags={name: given.get(name) for name in _FLAGS},
        domain=given["domain"],
        repo=given["repo"],
        ref=given["ref"],
        trust=given["trust"],
        fake=given["fake"],
        force=given["force"],
        queue=given["queue"],
        attached=not detach,
        yes=yes,
    )
    if given.get("trial"):
        request = _with_trial(request, given["suite"], given["max_rollouts"])
    elif given.get("suite"):
        raise UsageError("--suite goes with --trial.")
    client, run = submit(request)
    if yes and detach:
        output.progress(following.STAYS_PENDING)
    following.conclude(
        following.follow_and_adopt(client, run, yes=yes, force=given["force"], detach=detach, pr=pr)
    )


def _with_trial(request: Request, suite: Path | None, max_rollouts: int) -> Request:
    # It is slow to import, and most runs have no trial.
    from rsi_cli.suites.packing import Packer

    if request.repo and not location.find().is_known_as(location.repository_key(request.repo, Path())):
        raise UsageError(f"A trial takes its suite from a checkout. Go into one of {request.repo}.")
    packer, trial = Packer.of(suite), Trial(max_rollouts=max_rollouts)
    output.progress(f"Trial: {wording.reach(max_rollouts)} {wording.SCOPE}")
    return replace(
        request,
        rollouts=max_rollouts,
        hidden=packer.hidden,
        extras=lambda client: {"suite": packer.upload(client), "trial": trial},
    )


def _warn_of_options_in(task: Sequence[str]) -> None:
    names = {name for parameter in click.get_current_context().command.params for name in parameter.opts}
    if found := [word for word in task if word.startswith("--") and word.partition("=")[0] in names]:
        output.progress(f"note: {', '.join(found)} is taken as part of the task, since options go before it")
