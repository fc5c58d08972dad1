"""Making tasks by planting faults in the code of HEAD, and adding the sound ones to a suite."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.detect.choosing import choose
from rsi_cli.project import git, layers, settings_edit
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites import mining, receipts
from rsi_cli.suites.packing import Packer
from rsi_core.detect.pairing import without_go_warm_up
from rsi_core.errors import RsiError, TooLarge, UsageError
from rsi_core.faults import finding, sources
from rsi_core.faults.fault import Fault
from rsi_core.faults.languages import SUFFIXES
from rsi_core.limits import MAX_SUITE_TASKS
from rsi_core.planting import skipping
from rsi_core.planting.patch import Planted
from rsi_core.planting.records import Offer
from rsi_core.runs.kinds.make import MakeRun, Making
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_core.wire.views import RunView

DEFAULT_COUNT = 100
# Of a larger project, a random part is read.
_MAX_FILES, _MAX_FAULTS = 2_000, 20_000


class NoCode(UsageError):
    """The project has nothing that a fault could be planted in."""


@dataclass(frozen=True)
class Made:
    run: RunView
    # How many tasks it was to make, those that were added, and how many the suite now has.
    wanted: int
    kept: list[Task]
    total: int
    # The tasks' check, which leaves out the tests that fail without a fault.
    check: str


class _Planting(receipts.Receipt):
    wanted: int
    untouched: Task
    # By its id, the group and the patch of each task that the run could make.
    faults: dict[str, tuple[str, Planted]]


def make(
    here: Project, file: Path, wanted: int, flags: Mapping[str, object], check: str | None = None
) -> Made:
    """Add up to `wanted` tasks to the suite `file`. Raises if no fault could be tried.

    A run that is stopped or cut short still adds the tasks that it has made. With `wanted` at 0, it only finds a
    check that passes.
    """
    begin = partial(_begin, here, file, wanted, flags, check)
    if not wanted:
        client, run, receipt = begin()
        return _keep(file, following.follow_to_end(client, run), receipt)
    with receipts.collecting(here, file, _Planting, begin) as (run, receipt):
        return _keep(file, run, receipt)


def is_left_behind(here: Project, file: Path) -> bool:
    """Whether `make` would go on with an earlier run."""
    return receipts.is_left_behind(here, file, _Planting)


def _begin(
    here: Project, file: Path, wanted: int, flags: Mapping[str, object], check: str | None
) -> tuple[Client, RunView, _Planting]:
    old = suite.read(file) if file.exists() else []
    if wanted > (room := MAX_SUITE_TASKS - len(old)):
        remedy = f"Give --count {room} or less" if room else "Name another with --suite"
        raise TooLarge(f"{file} has {count(len(old), 'task')}, and the limit is {MAX_SUITE_TASKS}. {remedy}.")
    if not (commit := here.in_git and git.commit(here.root, "HEAD")):
        raise UsageError(
            "A planted task names the commit that it starts from. Commit the project to git first."
        )
    seed, paths = len(old), _code(here, commit)
    untouched = Task(id="untouched", prompt="None.", check=check or verifier(here), ref=commit)
    mining.addition(file, [untouched.model_copy(update={"id": f"untouched-{commit}"})])
    packer = Packer(here, file, [untouched])
    random.Random(seed).shuffle(paths)
    if not (found := _faults(packer.read(commit, paths[:_MAX_FILES]))):
        raise NoCode("The project's code has no function that a fault could be planted in.")
    if wanted and git.ask(
        here.folder, "diff", "--name-only", "HEAD", "--", *(f"*{each}" for each in SUFFIXES)
    ):
        output.progress(f"note: the tasks start from commit {commit[:7]}, without your uncommitted changes.")
    offer = Offer(
        faults={name: fault for name, (fault, _) in found.items()},
        known=[task.id for task in old if task.id in found],
    )

    def extras(client: Client) -> dict[str, object]:
        sha = uploads.send(client, offer.model_dump_json().encode())
        return {"suite": packer.upload(client), "making": Making(count=wanted, offer=sha, seed=seed)}

    settings = resolve([*layers.files(here), *layers.of_flags(flags)]).settings
    if settings.setup and settings.verifier:
        # The warm-up reads all the code, so each fault would repeat it. The tries share a build cache instead.
        flags = {**flags, "setup": without_go_warm_up(settings.setup, settings.verifier, here.folder)}
    task = f"make {count(wanted, 'task')}" if wanted else "try the tests"
    request = Request(
        MakeRun, task, flags, rollouts=2 * wanted, force=True, calls_no_model=True, here=here, extras=extras
    )
    client, run = submit(request)
    faults = {
        name: (suite.group_of(each.path, each.function), patch) for name, (each, patch) in found.items()
    }
    receipt = _Planting(
        run=run["run"],
        created=run["created"],
        commit=commit,
        wanted=wanted,
        untouched=untouched,
        faults=faults,
    )
    return client, run, receipt


def _keep(file: Path, run: RunView, receipt: _Planting) -> Made:
    if run["outcome"] == "failed" and run["reason"] and not run["vetted"]:
        raise RsiError.from_code(run["reason"]["code"], run["reason"]["message"])
    check = left_out["check"] if (left_out := run["left_out_tests"]) else receipt.untouched.check

    def task(name: str, prompt: str) -> Task:
        group, fault = receipt.faults[name]
        return Task(id=name, prompt=prompt, check=check, ref=receipt.untouched.ref, group=group, fault=fault)

    kept = [task(each["id"], each["prompt"]) for each in run["vetted"] if each["prompt"]][: receipt.wanted]
    return Made(run, receipt.wanted, kept, mining.keep(file, kept), check)


def note_left_out(made: Made) -> None:
    if left_out := made.run["left_out_tests"]:
        output.progress(
            f"note: the tasks' check leaves out {skipping.named(left_out['tests'])}, which failed in a fresh copy "
            "of the last commit. Your verifier stays as it is."
        )


def verifier(here: Project) -> str:
    """The project's test command. If it has none, one is found and saved as `rsi init` does, with its `setup`."""
    settings = resolve(layers.files(here)).settings
    if settings.verifier:
        return settings.verifier
    chosen = choose(here, {"setup": settings.setup} if settings.setup else {}, trying=True, asking=False)
    if chosen.verifier is None:
        tried = [
            f"`{each['verifier']}` was tried, and {each['detail']}."
            for each in chosen.tried
            if each["verifier"]
        ]
        remedy = (
            "Set one with `rsi init --verifier COMMAND`, and install what it needs with `--setup COMMAND`."
        )
        raise UsageError(
            " ".join(["No command that runs the project's tests is known.", *tried[-1:], remedy])
        )
    # Every rollout of the tasks needs the same `setup`.
    found = {"verifier": chosen.verifier, "setup": chosen.setup}
    changes = {key: each.command for key, each in found.items() if each and not each.given}
    settings_edit.update(file := here.own_files.to_edit(here.host), changes)
    saved = " and ".join(f"the {key} `{command}`" for key, command in changes.items())
    output.progress(f"Saved {saved} in {file.path}.")
    return chosen.verifier.command


def _code(here: Project, commit: str) -> list[str]:
    """From the project's folder, and without the files of submodules."""
    top = f"{here.subdir}/" if here.subdir else ""
    own = (path.removeprefix(top) for path in Files(here).commit(commit).entries if path.startswith(top))
    if paths := sorted(path for path in own if path.isprintable() and sources.may_hold_faults(path)):
        return paths
    raise NoCode(
        "The project's last commit has no code in Python, JavaScript, TypeScript or Go, besides tests, examples "
        "and scripts. `rsi suite mine` takes tasks from the history in any language."
    )


def _faults(files: Mapping[str, bytes]) -> dict[str, tuple[Fault, Planted]]:
    found: dict[str, tuple[Fault, Planted]] = {}
    for path, data in files.items():
        if len(found) >= _MAX_FAULTS:
            break
        for fault in finding.find(path, data):
            if planted := Planted.of(fault, data):
                found.setdefault(planted.name(fault.function), (fault, planted))
    return found
