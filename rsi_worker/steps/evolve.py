"""A search's steps: packing and dividing the suite, deciding a round, one rollout of it, and joining the kept edits."""

import random
from contextlib import suppress
from functools import cache

from rsi_api.ledger.money import purses
from rsi_api.ledger.runs import forecasts, steps, surfaces
from rsi_core.errors import Conflict, Refused
from rsi_core.evolution import caps, records, rounds, translation
from rsi_core.evolution.records import Decided, Divided, Evolved, SuitePacked
from rsi_core.evolution.rounds import DecideStep, TrainStep
from rsi_core.evolution.translation import Translator
from rsi_core.harness import diffs, merging
from rsi_core.harness.sharing import portable
from rsi_core.harness.surface import Change
from rsi_core.runs.kinds.evolve import EvolveRun
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.runs.steps import Probed, missing_names
from rsi_core.search import deciding
from rsi_core.search.state import Applies, Edits, Left, State
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_worker.repositories import mirror
from rsi_worker.runtime.job import Job
from rsi_worker.steps.amend import surface_with
from rsi_worker.steps.probe import examine
from rsi_worker.workspaces import inventory, remote_suite
from rsi_worker.workspaces.task_workspace import TaskWorkspace


def pack(job: Job) -> SuitePacked:
    with job.lease.off_the_clock(), mirror.fetched(job) as remote:
        if isinstance(asked := job.submission, TrialRun) and asked.trial.ref:
            commit, _ = remote.resolve(asked.trial.ref)
            job.save_in_pieces("rival", remote.surface(commit).model_dump_json().encode())
            job.notes.append(f"the candidate is the harness of {asked.trial.ref}, at commit {commit[:12]}")
        tasks = remote_suite.pack(job, remote)
    job.save_in_pieces("suite", suite.PACKED.dump_json(tasks))
    return SuitePacked(tasks=len(tasks))


def divide(job: Job) -> Divided:
    asked = job.submission.expect(EvolveRun)
    ids, seed = dict(enumerate(each.task.id for each in job.suite)), asked.evolution.seed
    return Divided(
        suite=suite.identity(job.suite),
        training={position: ids[position] for position in asked.training},
        held_out={position: name for position, name in ids.items() if position not in asked.training},
        seed=random.randrange(2**31) if seed is None else seed,
    )


def decide(job: Job) -> Decided:
    step, run = job.step.expect(DecideStep), job.submission.expect(EvolveRun)
    required = run.required(job.settings)
    most, aside = run.evolution.max_rollouts, run.evolution.set_aside(required)
    results = job.ledger(steps.all_results, job.run)
    translator, applies = Translator(results), _applies(job)
    money = job.ledger(purses.of, job.run)
    if step.round == 1:
        divided = results["divide"].expect(Divided)
        before = State(
            tasks=tuple(sorted(divided.training)), seed=divided.seed, may_save=required != "better"
        )
        if forecast := forecasts.of(job.run, results):
            caps.require_room(most, forecast, money)
        after = deciding.decide(before, [], [], Left(rollouts=most - aside), applies)
    else:
        before = State.model_validate_json(job.read(_state_of(rounds.decision(step.round - 1))))
        purse = caps.tightest(money)
        usd = job.ledger(purses.by_step, job.run, purse) if purse else {}
        outcomes, proposals = translator.outcomes(before, usd), translator.proposals(before, usd)

        def given(left: Left) -> State:
            return deciding.decide(before, outcomes, proposals, left, applies)

        used = caps.Used(before.spent, job.run.seconds, job.settings.max_run_minutes, purse)
        after = caps.decide_within(given, most, aside, used, job.notes.append)
    job.save(_state_of(step), after.model_dump_json().encode())
    return translator.decided(before, after, step.round)


def _state_of(step: DecideStep) -> str:
    return f"state-of-{step.label}"


def _applies(job: Job) -> Applies:
    @cache
    def changes(edit: int) -> list[Change]:
        return job.ledger(surfaces.changes, job.run, translation.label(edit))

    @cache
    def applies(edits: Edits) -> bool:
        try:
            merging.combined(job.base, map(changes, edits), job.settings)
        except Conflict:
            return False
        return True

    return applies


def train(job: Job) -> Probed:
    surface = surface_with(job, translation.labels(job.step.expect(TrainStep).edits))
    workspace = TaskWorkspace(job, surface)
    inventory.take_once(job, workspace.box)
    return examine(job, workspace, job.packed.task.prompt)


def join(job: Job) -> Evolved:
    results = job.ledger(steps.all_results, job.run)
    progress = records.progress(results)
    assert progress
    assert progress.end
    kept, translator = progress.end.kept, Translator(results)
    changes = job.base.changes_to(surface_with(job, translation.labels(kept)))
    job.save(f"{job.step.label}.changes", diffs.CHANGES.dump_json(changes))
    made = [each for each in map(translator.amended, kept) if each]
    return Evolved(
        edits=len(kept),
        differs=bool(changes),
        title=_title(job, changes, len(kept)),
        notes="\n".join(dict.fromkeys(each.notes for each in made if each.notes)),
        warning=missing_names(job.step.label, (name for each in made for name in each.missing)),
    )


def _title(job: Job, changes: list[Change], kept: int) -> str | None:
    more = f" (and {count(kept - 1, 'more edit')})" if kept > 1 else ""
    with suppress(Refused):
        if edits := portable.of_changes(changes, layouts := [job.base.layout]):
            return job.masked(portable.title(edits, layouts)) + more
    return None
