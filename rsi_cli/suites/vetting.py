"""Having workers check tasks, and adding the sound ones of a project's history to its suite."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from rsi_cli.api.client import Client
from rsi_cli.project import git, layers
from rsi_cli.project.location import Project
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites import mining, receipts
from rsi_cli.suites.packing import Packer
from rsi_core.errors import UsageError
from rsi_core.runs.kinds.suite import SuiteRun, Vetting
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_core.wire.views import UNFINISHED, RunView

COMMITS, REPEATS = 50, 5


@dataclass(frozen=True)
class Mined:
    run: RunView
    # How many commits were checked, and how many of them were sound and had their prompts.
    checked: int
    sound: int
    # The tasks that were added, how many of those have a new prompt, and how many the suite now has.
    kept: list[Task]
    rewritten: int
    total: int
    # By their ids, why tasks could not be packed; and the ids of those whose prompts say too little.
    skipped: dict[str, str]
    thin: list[str]
    # Whether a model was to write the prompts.
    rewrite: bool


class _Mining(receipts.Receipt):
    tasks: list[Task]
    skipped: dict[str, str]
    thin: list[str]
    rewrite: bool


def mine(
    here: Project,
    file: Path,
    command: str | None,
    flags: Mapping[str, object],
    *,
    limit: int = COMMITS,
    repeats: int = REPEATS,
    rewrite: bool = False,
) -> Mined:
    """Raises if there is no commit to check. `command` is the check, or None for the verifier."""
    begin = partial(_begin, here, file, command, flags, limit, repeats, rewrite)
    with receipts.collecting(here, file, _Mining, begin) as (run, receipt):
        return _keep(here, file, run, receipt)


def _begin(
    here: Project,
    file: Path,
    command: str | None,
    flags: Mapping[str, object],
    limit: int,
    repeats: int,
    rewrite: bool,
) -> tuple[Client, RunView, _Mining]:
    old = suite.read(file) if file.exists() else []
    settings = resolve(layers.files(here)).settings
    if not (command := (command or "").strip() or settings.verifier):
        raise UsageError(
            'Mining needs a command that runs the tests. Give --check, or have `rsi init` set "verifier".'
        )
    known = {git.commit(here.root, task.check_ref) or "" for task in old if task.check_ref}
    old_ids = {task.id for task in old}
    fresh = (task for task in mining.candidates(here, settings, command, known) if task.id not in old_ids)
    thin: list[str] = []
    tasks = list(islice(fresh if rewrite else mining.with_enough_said(here, fresh, thin), limit))
    if thin and not tasks:
        raise UsageError(
            f"Only {count(len(thin), 'commit')} changed both code and tests, and no message says enough to act on. "
            "With --rewrite, a model writes the prompts."
        )
    if not tasks:
        is_shallow = git.ask(here.root, "rev-parse", "--is-shallow-repository") == "true"
        remedy = " This clone is shallow, so run `git fetch --unshallow`." if is_shallow else ""
        raise UsageError(
            f"No{' further' if old else ''} commit among the last {mining.HISTORY:,} changed both code and tests, "
            f"in at most {mining.MAX_FILES} files.{remedy}"
        )
    mining.addition(file, tasks)
    packer = Packer(here, file, tasks, skipping=True)
    client, run = submit_vetting(
        packer, f"mine {count(len(tasks), 'commit')}", repeats, rewrite, flags, force=True, mining=True
    )
    receipt = _Mining(
        run=run["run"],
        created=run["created"],
        commit=str(tasks[0].check_ref),
        tasks=tasks,
        skipped=packer.skipped,
        thin=thin,
        rewrite=rewrite,
    )
    return client, run, receipt


def _keep(here: Project, file: Path, run: RunView, receipt: _Mining) -> Mined:
    tasks, thin, rewrite = receipt.tasks, list(receipt.thin), receipt.rewrite
    cut_short = run["outcome"] in UNFINISHED
    sound = {each["id"]: each["prompt"] for each in run["vetted"] if each["status"] == "sound"}
    # A commit whose prompt was not rewritten in time is left for the next run, since its message may give the fix away.
    worded = [
        task.model_copy(update={"prompt": sound[task.id] or task.prompt})
        for task in tasks
        if task.id in sound and (sound[task.id] or not (rewrite and cut_short))
    ]
    kept = list(mining.with_enough_said(here, worded, thin))
    total = mining.keep(file, kept)
    rewritten = sum(bool(sound[task.id]) for task in kept)
    return Mined(run, len(tasks), len(worded), kept, rewritten, total, receipt.skipped, thin, rewrite)


def submit_vetting(
    packer: Packer,
    task: str,
    repeats: int,
    rewrite: bool,
    flags: Mapping[str, object],
    force: bool,
    mining: bool = False,
) -> tuple[Client, RunView]:
    def extras(client: Client) -> dict[str, object]:
        packed = packer.upload(client, solutions=True)
        return {
            "suite": packed,
            "vetting": Vetting(tasks=len(packer.tasks), repeats=repeats, rewrite=rewrite, mining=mining),
        }

    request = Request(
        SuiteRun,
        task,
        flags,
        rollouts=0,
        force=force or not packer.uses_working_tree,
        calls_no_model=not rewrite,
        here=packer.here,
        extras=extras,
    )
    return submit(request)
