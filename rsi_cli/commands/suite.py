"""`rsi suite`."""

import shlex
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import git, host, layers, location
from rsi_cli.project.files import Files
from rsi_cli.render.run import show_vetted
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites import mining
from rsi_cli.suites.packing import Packer, place
from rsi_core.errors import UsageError
from rsi_core.limits import MAX_SUITE_TASKS
from rsi_core.runs.kinds.suite import SuiteRun, Vetting
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.trials import suite as files
from rsi_core.wire.views import UNFINISHED, RunView

_repeats = click.option(
    "--repeats", type=click.IntRange(1, 20), default=5, show_default=True, help="How often each check runs."
)


@click.group()
def suite() -> None:
    """Make and check the tasks that trials use."""


@suite.command()
@options.suite
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_SUITE_TASKS),
    default=50,
    show_default=True,
    help="How many commits to check.",
)
@click.option(
    "--check",
    "command",
    metavar="COMMAND",
    help=f"Default: the verifier. {mining.FILES} is a commit's test files.",
)
@_repeats
@click.option("--rewrite", is_flag=True, help="Have a model write the prompts.")
@options.host
@options.model
@options.max_usd
@options.max_minutes
def mine(
    suite: Path | None, limit: int, command: str | None, repeats: int, rewrite: bool, **flags: Any
) -> None:
    """Add the commits whose tests fail before them and pass after them. Exits 3 if the suite stays empty."""
    here = location.find()
    file = place(here, suite)
    old = files.read(file) if file.exists() else []
    settings = resolve(layers.files(here)).settings
    if not (command := (command or "").strip() or settings.verifier):
        raise UsageError(
            'Mining needs a command that runs the tests. Give --check, or have `rsi init` set "verifier".'
        )
    known = {git.commit(here.root, task.check_ref) or "" for task in old if task.check_ref}
    old_ids = {task.id for task in old}
    fresh = (task for task in mining.candidates(here, settings, command, known) if task.id not in old_ids)
    if not (tasks := list(islice(fresh, limit))):
        raise UsageError(
            f"No{' further' if old else ''} commit among the last {mining.HISTORY:,} changed both code and tests, "
            f"in at most {mining.MAX_FILES} files. In a shallow clone, run `git fetch --unshallow`."
        )
    mining.addition(file, tasks)
    packer = Packer(here, file, tasks, skipping=True)
    run = _vet(packer, f"mine {count(len(tasks), 'commit')}", repeats, rewrite, flags, force=True)
    cut_short = run["outcome"] in UNFINISHED
    sound = {each["id"]: each["prompt"] for each in run["vetted"] if each["status"] == "sound"}
    # A commit whose prompt was not rewritten in time is left for the next run, since its message may give the fix away.
    kept = [
        task.model_copy(update={"prompt": sound[task.id] or task.prompt})
        for task in tasks
        if task.id in sound and (sound[task.id] or not (rewrite and cut_short))
    ]
    if kept:
        mining.append(file, kept)
    said = f"Kept {len(kept)} of {count(len(tasks), 'commit')}. {file} has {count(len(old) + len(kept), 'task')}."
    if skipped := packer.skipped:
        said += f" The files of {count(len(skipped), 'commit')} could not be fetched. {next(iter(skipped.values()))}"
    if rewrite and (plain := sum(not sound[task.id] for task in kept)):
        said += f" For {plain} of them, the prompt is still the commit's message."
    next_command = _trial_command(suite) if kept and not cut_short else f"rsi show {run['run']}"
    if not (kept or cut_short):
        causes = Counter(each["detail"] for each in run["vetted"])
        said += (
            f" None can judge a trial. The commonest cause: {max(causes, key=causes.__getitem__, default='')}"
        )
    _conclude(run, file, said, next_command, kept=len(kept), skipped=skipped)
    click.get_current_context().exit(0 if kept or old else 3)


@suite.command()
@options.suite
@_repeats
@options.host
@options.max_minutes
@options.force
def check(suite: Path | None, repeats: int, force: bool, **flags: Any) -> None:
    """Report flaky, impossible and already-passing tasks. Exits 3 if there are any."""
    packer = Packer.of(suite)
    run = _vet(packer, f"check {count(len(packer.tasks), 'task')}", repeats, False, flags, force=force)
    bad = sum(each["status"] not in ("sound", "unproven") for each in run["vetted"])
    said = f"{bad} of {count(len(run['vetted']), 'task')} cannot judge a trial."
    next_command = f"rsi show {run['run']}" if bad else _trial_command(suite)
    if unchecked := len(packer.tasks) - len(run["vetted"]):
        said, next_command = f"{said} The run ended before {unchecked} more.", run["next"]
    _conclude(run, packer.file, said, next_command)
    click.get_current_context().exit(3 if bad else 0)


def _trial_command(suite: Path | None) -> str:
    """A trial needs a change: a pending candidate, an uncommitted one, or else one that is yet to be made."""
    here, named = location.find(), f" --suite {shlex.quote(str(suite))}" if suite else ""
    with suppress(UsageError):
        latest = lookup.run(Client.connect(), None, prefer="loop")
        if latest["outcome"] == "pending" and latest["selected"]:
            return f"rsi trial{named} --run {latest['run']}"
    with suppress(UsageError):
        committed, today = Files(here).harnesses("HEAD")
        if committed.sha != today.sha:
            return host.with_flag(f"rsi trial{named} --against HEAD")
    return host.with_flag(f'rsi start --trial{named} "<task>"')


def _vet(
    packer: Packer, task: str, repeats: int, rewrite: bool, flags: dict[str, Any], force: bool
) -> RunView:
    def extras(client: Client) -> dict[str, object]:
        packed = packer.upload(client, solutions=True)
        return {
            "suite": packed,
            "vetting": Vetting(tasks=len(packer.tasks), repeats=repeats, rewrite=rewrite),
        }

    request = Request(
        SuiteRun,
        task,
        flags,
        on_a_suite=True,
        force=force or not packer.uses_working_tree,
        calls_no_model=not rewrite,
        extras=extras,
    )
    return following.follow_to_end(*submit(request))


def _conclude(run: RunView, file: Path, said: str, next_command: str, **more: object) -> None:
    counts = Counter(each["status"] for each in run["vetted"])

    def show() -> None:
        show_vetted(run)
        tally = ", ".join(f"{number} {status}" for status, number in counts.most_common())
        say(f"\n{tally}. {said}" if tally else f"\n{said}")
        if run["reason"]:
            say(run["reason"]["message"])

    data = {**run, "suite": str(file), "tasks": run["vetted"], "counts": counts, **more, "next": next_command}
    output.result(data, show)
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)
