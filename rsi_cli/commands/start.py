"""`rsi start` and `rsi probe`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from rsi_cli import following, lookup, output
from rsi_cli.commands import options
from rsi_cli.output import json_option
from rsi_cli.submitting import Request, submit
from rsi_core.errors import UsageError
from rsi_core.requests import RunKind

_FLAGS = ("k", "mode", "model", "max_usd", "max_minutes")
_SHARED = (
    click.option("--k", type=int, help="How many probes and proposals of each kind, from 1 to 8."),
    click.option("--domain", shell_complete=lookup.complete_domains, help="The library's domain to use."),
    click.option("--model", metavar="P/M", help="The model for the agent and the editors."),
    options.max_usd,
    options.max_minutes,
    click.option("--repo", metavar="URL", help="Work on a git URL instead of this checkout."),
    click.option("--ref", help="The branch, tag or commit of --repo."),
    click.option("--fake", is_flag=True, help="Use the built-in fake agent, which calls no model."),
    options.force,
    options.queue,
    options.detach,
    json_option,
    click.argument("task", nargs=-1),
)


def _task_command(function: Callable[..., None]) -> click.Command:
    for decorator in reversed(_SHARED):
        function = decorator(function)
    # Options end where the task begins.
    return click.command(context_settings={"allow_interspersed_args": False})(function)


@_task_command
@click.option(
    "--mode", type=click.Choice(["parallel", "sequential"], case_sensitive=False), help="How rounds follow."
)
@options.yes
def start(**given: Any) -> None:
    """Run the whole loop on a task, up to the gate."""
    _run("loop", given)


@_task_command
def probe(**given: Any) -> None:
    """Run only the reference probes on a task, and digest them."""
    _run("probe", given)


def _run(kind: RunKind, given: dict[str, Any]) -> None:
    yes, detach = given.get("yes", False), given["detach"]
    if given["ref"] and not given["repo"]:
        raise UsageError("--ref goes with --repo. A checkout is probed as it stands.")
    _warn_of_options_in(given["task"])
    request = Request(
        kind,
        task=" ".join(given["task"]),
        flags={name: given.get(name) for name in _FLAGS},
        domain=given["domain"],
        repo=given["repo"],
        ref=given["ref"],
        fake=given["fake"],
        force=given["force"],
        queue=given["queue"],
        attached=not detach,
        yes=yes,
    )
    client, run = submit(request)
    if yes and detach:
        output.progress(
            "note: a detached run stays pending in spite of --yes, since an approval names exact files"
        )
    following.conclude(following.see_through(client, run, yes=yes, force=given["force"], detach=detach))


def _warn_of_options_in(task: Sequence[str]) -> None:
    names = {name for parameter in click.get_current_context().command.params for name in parameter.opts}
    if found := [word for word in task if word.startswith("--") and word.partition("=")[0] in names]:
        output.progress(f"note: {', '.join(found)} is taken as part of the task, since options go before it")
