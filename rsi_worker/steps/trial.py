"""A trial's steps: arranging it, and one rollout of one side of a pair."""

import random

import rsi_hosts
from rsi_api.ledger.runs import inputs
from rsi_core.errors import Conflict, Refused
from rsi_core.harness import diffs, rebase
from rsi_core.harness.surface import Surface
from rsi_core.runs.steps import Arranged, Probed, TrialStep
from rsi_core.trials import changes as harness_changes
from rsi_core.trials import suite
from rsi_core.wire.requests import Trial
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job
from rsi_worker.steps.probe import examine
from rsi_worker.workspaces.task_workspace import TaskWorkspace


def arrange(job: Job) -> Arranged:
    step = job.step.expect(TrialStep)
    trial, rival = step.trial, _rival(job, step.trial)
    if not (changes := job.base.changes_to(rival)):
        raise Refused(
            "Both sides have the same harness, so there is nothing to compare. "
            "For a change that is adopted already, use `rsi trial --against REF`."
        )
    job.save(f"{step.rival}.changes", diffs.CHANGES.dump_json(changes))
    tasks = suite.held_out(job.suite, *_origins(job, trial, rival))
    left_out = [each.task.id for position, each in enumerate(job.suite) if position not in tasks]
    if left_out:
        job.notes.append(f"the trial leaves out {', '.join(left_out)}, which the candidate was made from")
    return Arranged(
        seed=random.randrange(2**31) if trial.seed is None else trial.seed,
        suite=suite.identity(job.suite),
        tasks=tasks,
        left_out=left_out,
        surfaces=(job.base.sha, rival.sha),
        changes=harness_changes.of(changes),
    )


def _origins(job: Job, trial: Trial, rival: Surface) -> list[str]:
    """Two commits' harnesses may differ by adoptions, which were made from tasks too."""
    adopted = job.ledger(inputs.adopted_tasks, job.run)
    between = [task for task, signs in adopted if diffs.holds(job.base, signs) != diffs.holds(rival, signs)]
    return [job.ledger(inputs.origin_task, job.run, trial), *between]


def _rival(job: Job, trial: Trial) -> Surface:
    if trial.surface:
        return rsi_hosts.parse_surface(job.read("rival"))
    if not trial.run:
        return job.surface(job.step.surface)
    try:
        return job.base.apply(
            rebase.redo(diffs.CHANGES.validate_json(job.read("rival")), job.base, merger(job))
        )
    except Conflict as error:
        raise Conflict(f"The candidate of run {trial.run} no longer applies: {error}.") from None


def rollout(job: Job) -> Probed:
    return examine(job, TaskWorkspace(job, job.surface(job.step.surface)), job.packed.task.prompt)
