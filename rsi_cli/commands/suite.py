"""`rsi suite`."""

import shlex
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import host, location
from rsi_cli.project.files import Files
from rsi_cli.render.run import show_outcome, show_vetted
from rsi_cli.render.table import show_section
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites import extents, making, mining, vetting
from rsi_cli.suites.packing import Packer, place
from rsi_core.errors import UsageError
from rsi_core.limits import MAX_SUITE_TASKS
from rsi_core.runs.kinds.score import ScoreRun, Scoring, require_room
from rsi_core.text import count
from rsi_core.trials import suite as files
from rsi_core.trials import wording
from rsi_core.wire.views import UNFINISHED, RunView

# The score's fields that JSON repeats at its top level.
_FIGURES = ("pass_rate", "interval", "tasks", "usd_per_task", "tokens_per_task", "model", "harness", "covers")
_repeats = click.option(
    "--repeats",
    type=click.IntRange(1, 20),
    default=vetting.REPEATS,
    show_default=True,
    help="How often each check runs.",
)


@click.group()
def suite() -> None:
    """Make and check the tasks that trials use, and score the harness on them."""


@suite.command()
@options.suite
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_SUITE_TASKS),
    default=vetting.COMMITS,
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
    mined = vetting.mine(here, file, command, flags, limit=limit, repeats=repeats, rewrite=rewrite)
    run, kept, skipped, thin = mined.run, len(mined.kept), mined.skipped, mined.thin
    cut_short = run["outcome"] in UNFINISHED
    said = f"Kept {kept} of {count(mined.checked, 'commit')}. {file} has {count(mined.total, 'task')}."
    if skipped:
        said += f" The files of {count(len(skipped), 'commit')} could not be fetched. {next(iter(skipped.values()))}"
    if thin:
        said += f" Left out {count(len(thin), 'commit')} whose prompt would be too thin to act on"
        said += "." if mined.rewrite else ": with --rewrite, a model writes the prompts."
    if mined.rewrite and (plain := kept - mined.rewritten):
        said += f" For {plain} of them, the prompt is still the commit's message."
    next_command = _trial_command(suite) if kept and not cut_short else f"rsi show {run['run']}"
    if not (mined.sound or cut_short):
        causes = Counter(each["detail"] for each in run["vetted"])
        said += (
            f" None can judge a trial. The commonest cause: {max(causes, key=causes.__getitem__, default='')}"
        )
    _conclude(run, file, said, next_command, kept=kept, skipped=skipped, thin=thin)
    click.get_current_context().exit(0 if mined.total else 3)


@suite.command()
@options.suite
@click.option(
    "--count",
    "wanted",
    type=click.IntRange(1, MAX_SUITE_TASKS),
    default=making.DEFAULT_COUNT,
    show_default=True,
    help="How many tasks to add.",
)
@click.option("--check", "command", metavar="COMMAND", help="Default: the verifier.")
@options.host
@options.max_minutes
def make(suite: Path | None, wanted: int, command: str | None, **flags: Any) -> None:
    """Plant faults in the code, and add those that make a few tests fail. Exits 3 if the suite stays empty."""
    here = location.find()
    file = place(here, suite)
    made = making.make(here, file, wanted, flags, (command or "").strip())
    making.note_left_out(made)
    run, wanted, kept = made.run, made.wanted, len(made.kept)
    said = f"Kept {kept} of {count(len(run['vetted']), 'fault')}. {file} has {count(made.total, 'task')}."
    finished = run["outcome"] not in UNFINISHED
    if finished and kept < wanted:
        said += f" No further fault was worth a try, so {wanted - kept} of the {wanted} are missing."
    next_command = _trial_command(suite) if finished and made.total else f"rsi show {run['run']}"
    _conclude(run, file, said, next_command, _show_causes, kept=kept, skipped={})
    click.get_current_context().exit(0 if made.total else 3)


def _show_causes(run: RunView) -> None:
    causes = Counter((each["status"], each["detail"]) for each in run["vetted"] if each["status"] != "sound")
    show_section(((number, *cause) for cause, number in causes.most_common()), ("dropped", "status", ""))


@suite.command()
@options.suite
@_repeats
@options.host
@options.max_minutes
@options.force
def check(suite: Path | None, repeats: int, force: bool, **flags: Any) -> None:
    """Report flaky, impossible and already-passing tasks. Exits 3 if there are any."""
    packer = Packer.of(suite)
    task = f"check {count(len(packer.tasks), 'task')}"
    run = following.follow_to_end(*vetting.submit_vetting(packer, task, repeats, False, flags, force=force))
    bad = sum(each["status"] not in ("sound", "unproven") for each in run["vetted"])
    said = f"{bad} of {count(len(run['vetted']), 'task')} cannot judge a trial."
    next_command = f"rsi show {run['run']}" if bad else _trial_command(suite)
    if unchecked := len(packer.tasks) - len(run["vetted"]):
        said, next_command = f"{said} The run ended before {unchecked} more.", run["next"]
    if run["split"]:
        said += f" {wording.split(run['split'])}"
    _conclude(run, packer.file, said, next_command)
    click.get_current_context().exit(3 if bad else 0)


@suite.command("run")
@options.suite
@options.repeats
@options.of_rollouts
def score(suite: Path | None, repeats: int, fake: bool, force: bool, detach: bool, **flags: Any) -> None:
    """Score today's harness: its pass rate on the suite's tasks, and what a task costs."""
    packer = Packer.of(suite)
    tasks = len(packer.tasks)
    require_room(tasks, repeats)
    scoring = Scoring(tasks=tasks, repeats=repeats)
    request = Request(
        ScoreRun,
        f"score the harness on {count(tasks, 'task')}",
        flags,
        rollouts=scoring.rollouts,
        fake=fake,
        force=force or not packer.uses_working_tree,
        attached=not detach,
        extras=lambda client: {"suite": packer.upload(client), "scoring": scoring},
    )
    run = (following.announce_detached if detach else following.follow_to_end)(*submit(request))
    found: dict[str, object] = {**run["score"]} if run["score"] else {"tasks": []}
    data = {**run, "suite": str(packer.file), **{key: found.get(key) for key in _FIGURES}}
    output.result(data, lambda: None if detach else show_outcome(run))
    click.get_current_context().exit(1 if run["outcome"] in UNFINISHED else 0)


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


def _conclude(
    run: RunView,
    file: Path,
    said: str,
    next_command: str,
    table: Callable[[RunView], None] = show_vetted,
    **more: object,
) -> None:
    counts = Counter(each["status"] for each in run["vetted"])
    covers = extents.covers(location.find(), files.read(file) if file.exists() else [])

    def show() -> None:
        table(run)
        tally = ", ".join(f"{number} {status}" for status, number in counts.most_common())
        say(f"\n{tally}. {said}" if tally else f"\n{said}")
        if covers["tasks"]:
            say(covers["sentence"])
        if run["reason"]:
            say(run["reason"]["message"])

    data = {**run, "suite": str(file), "tasks": run["vetted"], "counts": counts, "covers": covers}
    output.result({**data, **more, "next": next_command}, show)
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)
