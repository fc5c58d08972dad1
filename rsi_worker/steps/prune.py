"""A pruning's steps: splitting the harness, weighing a round, one rollout of it, and building the lean harness."""

import posixpath
import random
from collections.abc import Iterable

import rsi_hosts
from rsi_api.ledger.runs import steps
from rsi_core.harness import diffs
from rsi_core.pruning import decisions, protection, removal, rounds, work
from rsi_core.pruning.records import Lean, Split
from rsi_core.pruning.rounds import ScreenStep, Weighed, WeighStep
from rsi_core.pruning.work import Work
from rsi_core.runs.kinds.prune import PruneRun
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Probed
from rsi_core.trajectory import Trajectory
from rsi_worker.runtime.job import Job
from rsi_worker.steps.probe import examine
from rsi_worker.workspaces.task_workspace import TaskWorkspace


def split(job: Job) -> Split:
    asked = job.submission.expect(PruneRun).pruning
    records = decisions.before(rsi_hosts.get(job.base.host).loading, job.base, job.settings)
    return Split(
        parts=records,
        tasks=len(job.suite),
        rollouts=asked.screening(sum(each.decision is None for each in records)),
        seed=random.randrange(2**31) if asked.seed is None else asked.seed,
    )


def weigh(job: Job) -> Weighed:
    return rounds.weigh(job.step.expect(WeighStep), job.ledger(steps.all_results, job.run))


def screen(job: Job) -> Probed:
    step = job.step.expect(ScreenStep)
    parts = job.results.steps[step.drawn_by].expect(WeighStep).screening.parts
    whole = job.surface(step.surface)
    surface = removal.without(whole, [parts[index] for index in step.draw.left_out])

    def observe(trajectory: Trajectory, changed: Iterable[str]) -> None:
        own = [path.removeprefix(posixpath.join(job.submission.source.subdir, "")) for path in changed]
        job.save(_work_of(step), work.of_rollout(trajectory, own).model_dump_json().encode())

    return examine(job, TaskWorkspace(job, surface), job.packed.task.prompt, observe=observe)


def lean(job: Job) -> Lean:
    results = job.ledger(steps.all_results, job.run)
    found, measured = results["split"].expect(Split), rounds.measured(results)
    effects = dict(zip(found.open, measured.effects, strict=False)) if measured else {}
    host = rsi_hosts.get(job.base.host).loading
    unseen = protection.assess(host, job.base, job.settings, _noticeable(job, results))
    result = Lean(parts=[decisions.after(each, effects, unseen.get(each.part)) for each in found.parts])
    if result.cut:
        surface = removal.without(job.base, result.cut)
        removal.validate(job.base, surface, job.settings)
        job.save(f"{job.step.label}.changes", diffs.CHANGES.dump_json(job.base.changes_to(surface)))
        job.save(removal.cut_of(job.step.label), removal.CUT.dump_json(result.cut))
    return result


def _noticeable(job: Job, results: Results) -> Work:
    """The work of the tasks that some rollout passed. The others fail with any part and without it."""
    done = rounds.scored(results)
    passable = {step.task for step, result in done if result.status == "passed"}
    names = [_work_of(step) for step, _ in done if step.task in passable]
    seen = [Work.model_validate_json(job.read(name)) for name in names]
    asked = [work.of_suite([job.suite[task].task], job.suite[task].fixed) for task in passable]
    return work.together([*asked, *seen])


def _work_of(step: ScreenStep) -> str:
    return f"work-of-{step.label}"
