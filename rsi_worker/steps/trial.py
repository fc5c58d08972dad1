"""The steps that try a harness on a suite: arranging a trial, identifying what a run scores, and one rollout."""

import random

import rsi_hosts
from rsi_api.ledger.runs import inputs
from rsi_core.errors import Conflict, Refused, SettingsError
from rsi_core.harness import diffs, rebase
from rsi_core.harness.surface import Surface
from rsi_core.metering.prices import Prices
from rsi_core.runs.steps import Arranged, Identified, Probed, TrialStep
from rsi_core.trials import changes as harness_changes
from rsi_core.trials import coverage, suite, wording
from rsi_core.trials.views import ChangedFile
from rsi_core.wire.requests import Trial
from rsi_hosts.protocol import Model
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job
from rsi_worker.steps.probe import examine
from rsi_worker.workspaces.task_workspace import TaskWorkspace


def require_comparable(candidate: Model, baseline: Model) -> None:
    """A subscription may lack a price. Beside a priced model, it would then be proved to cost nothing."""
    for model, other in ((candidate, baseline), (baseline, candidate)):
        if model.subscription and model.prices == Prices() != other.prices:
            raise SettingsError(
                f"No price is known for {model.name}, so its cost cannot be compared with that of {other.name}. "
                "Give what its calls would cost with a key, in the host's settings for that model."
            )


def arrange(job: Job) -> Arranged:
    step = job.step.expect(TrialStep)
    trial, rival = step.trial, _rival(job, step.trial)
    changes = job.base.changes_to(rival)
    if job.pinned.baseline == job.pinned.solver:
        raise Refused(wording.same_model(job.pinned.solver))
    if not (changes or job.pinned.baseline):
        raise Refused(
            "Both sides have the same harness, so there is nothing to compare.",
            terminal="For a change that is adopted already, use `rsi trial --against REF`.",
            page="For a change that is adopted already, compare it with a commit from before it.",
        )
    job.save(f"{step.rival}.changes", diffs.CHANGES.dump_json(changes))
    trained, changed = job.ledger(inputs.trained_on, job.run, trial), harness_changes.of(changes)
    tasks = suite.held_out(job.suite, *_origins(job, trial, rival, changed), trained=trained)
    left_out = [each.task.id for at, each in enumerate(job.suite) if at not in tasks and at not in trained]
    if left_out:
        job.notes.append(f"the trial leaves out {', '.join(left_out)}, which the candidate was made from")
    return Arranged(
        seed=random.randrange(2**31) if trial.seed is None else trial.seed,
        suite=suite.identity(job.suite),
        tasks=tasks,
        left_out=left_out,
        trained_on=len(trained),
        covers=coverage.of_packed(job.suite[position] for position in tasks),
        surfaces=(job.base.sha, rival.sha),
        changes=changed,
    )


def _origins(job: Job, trial: Trial, rival: Surface, changed: list[ChangedFile]) -> list[str]:
    """Two commits' harnesses may differ by adoptions, which were made from tasks too."""
    if not trial.is_of_a_surface and not any(file["added"] for file in changed):
        # The task that a rule was made from is the likeliest to show that it must not be cut.
        return [job.ledger(inputs.origin_task, job.run, trial)]
    adopted = job.ledger(inputs.adopted_tasks, job.run)
    between = [task for task, signs in adopted if diffs.holds(job.base, signs) != diffs.holds(rival, signs)]
    return [job.ledger(inputs.origin_task, job.run, trial), *between]


def _rival(job: Job, trial: Trial) -> Surface:
    if trial.is_of_a_surface:
        return rsi_hosts.parse_surface(job.read("rival"))
    if not trial.run:
        return job.surface(job.step.surface)
    try:
        return job.base.apply(
            rebase.redo(diffs.CHANGES.validate_json(job.read("rival")), job.base, merger(job))
        )
    except Conflict as error:
        raise Conflict(f"The candidate of run {trial.run} no longer applies: {error}.") from None


def identify(job: Job) -> Identified:
    ids = [each.task.id for each in job.suite]
    return Identified(
        suite=suite.identity(job.suite), harness=job.base.sha, tasks=ids, covers=coverage.of_packed(job.suite)
    )


def rollout(job: Job) -> Probed:
    return examine(job, TaskWorkspace(job, job.surface(job.step.surface)), job.packed.task.prompt)
