"""How a trial, and the vetting of a suite, are shown."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import continuation, forecasts, trials
from rsi_api.ledger.tables import Attempt, Call, Run, Step, Trial
from rsi_core.forecast.wording import remedy
from rsi_core.planting import records as planting
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Arranged, Errored, Pinned, Probed, Rewritten, TaskStep, Vetted
from rsi_core.text import one_line
from rsi_core.trials import pairs, suite, wording
from rsi_core.trials.pairs import Pair
from rsi_core.trials.views import (
    Arms,
    ErroredPair,
    Models,
    SideModel,
    TaskScore,
    TrialSummary,
    TrialView,
    Tried,
    VettedTask,
)


def trial_views(session: Session, run: Run, results: Results) -> list[TrialView]:
    # A trial that was arranged after the results were read is left to the next request.
    begun = [trial for trial in trials.of_run(session, run) if trial.step.name in results]
    spent = spent_by_step(session, run) if begun else {}
    return [_view(session, trial, results, spent) for trial in begun]


def _view(
    session: Session, trial: Trial, results: Results, spent: Mapping[str, tuple[float, int]]
) -> TrialView:
    spec = trial.spec
    arranged, done = results[spec.name].expect(Arranged), pairs.counted(spec, results)
    scored = [pair for pair in done if pair.difference is not None]

    def means(measure: Callable[[str], float]) -> Arms:
        baseline, candidate = (
            fmean([measure(p.tries[-1][side].name) for p in scored] or [0]) for side in (0, 1)
        )
        return Arms(baseline=baseline, candidate=candidate)

    summary, asked, had = trials.summary(session, trial, done), spec.trial, 2 * len(done)
    return TrialView(
        **summary,
        out_of_reach=wording.is_undecided(summary) and had < asked.rollouts,
        tried=Tried(run=str(asked.run), label=asked.label, keep=list(map(str, asked.keep)))
        if asked.run
        else None,
        next=_continuing(session, trial, summary, results, had),
        label=spec.label,
        rollouts=2 * len(scored),
        max_rollouts=spec.trial.max_rollouts,
        seed=arranged.seed,
        suite=arranged.suite,
        left_out=arranged.left_out,
        trained_on=arranged.trained_on,
        surfaces=arranged.surfaces,
        changes=arranged.changes,
        models=_models(results),
        pass_rate=means(lambda name: results[name].expect(Probed).status == "passed"),
        usd=means(lambda name: spent.get(name, (0, 0))[0]),
        tokens=means(lambda name: spent.get(name, (0, 0))[1]),
        turns=means(lambda name: results[name].expect(Probed).turns),
        tasks=[
            _score(name, [p for p in done if p.task == task]) for task, name in sorted(arranged.tasks.items())
        ],
        errored=[found for pair in done if (found := _errored(pair, arranged, results))],
    )


def _continuing(
    session: Session, trial: Trial, summary: TrialSummary, results: Results, had: int
) -> str | None:
    """With caps that cover the further rollouts, where the run's own do not."""
    if not (hopes := wording.hopes(summary)) or not continuation.is_possible(session, trial):
        return None
    aim = next(iter(hopes))
    total = continuation.size(trial, had, hopes[aim])
    forecast = forecasts.corrected(session, trial.run, results, total - trial.spec.trial.max_rollouts)
    caps = remedy(forecast["shortfalls"]) if forecast else ""
    return f"{continuation.command(trial.run, aim)} --max-rollouts {total} {caps}".strip()


def _models(results: Results) -> Models | None:
    if not (isinstance(pinned := results.get("snapshot"), Pinned) and pinned.baseline):
        return None
    baseline, candidate = (
        SideModel(model=name, thinking=pinned.thinking_of(name)) for name in (pinned.baseline, pinned.solver)
    )
    return Models(baseline=baseline, candidate=candidate)


def spent_by_step(session: Session, run: Run) -> dict[str, tuple[float, int]]:
    """The dollars and tokens of each step's attempt that gave its result."""
    tokens = func.sum(Call.input + Call.output + Call.cache_read + Call.cache_write)
    query = select(Step.name, func.sum(Call.usd), tokens).select_from(Call).join(Attempt).join(Step)
    rows = session.execute(query.where(Call.run_id == run.id, Attempt.ending == "done").group_by(Step.name))
    return {name: (float(usd), int(used)) for name, usd, used in rows}


def _score(name: str, own: Sequence[Pair]) -> TaskScore:
    scored = [pair.results for pair in own if pair.difference is not None]
    baseline, candidate = (
        sum(isinstance(found := results[side], Probed) and found.status == "passed" for results in scored)
        for side in (0, 1)
    )
    errored = sum(len(pair.tries) - (pair.difference is not None) for pair in own)
    return TaskScore(id=name, pairs=len(scored), baseline=baseline, candidate=candidate, errored=errored)


def _errored(pair: Pair, arranged: Arranged, results: Results) -> ErroredPair | None:
    for step in pair.tries[0]:
        if isinstance(error := results.get(step.name), Errored):
            return ErroredPair(
                pair=pair.number,
                task=arranged.tasks[pair.task],
                step=step.name,
                error=" ".join(error.message.split()),
                repeated=pair.difference is not None,
            )
    return None


def vetted(session: Session, run: Run, results: Results) -> list[VettedTask]:
    """How each task of the suite, or each fault, was vetted. It is empty until the run has ended."""
    if run.state == "done" and (faults := planting.tried(results)):
        return [
            VettedTask(id=one.id, status=one.status, detail=one.detail, prompt=one.prompt) for one in faults
        ]
    vets = [step.expect(TaskStep) for step in results.steps.values() if step.kind == "vet"]
    if not vets or run.state != "done" or run.pruned:
        return []
    views, rewrites = [], results.of("rewrite")
    tasks = suite.PACKED.validate_json(blobs.read(session, run, "suite"))
    for step in vets:
        packed, result, rewritten = tasks[step.task], results[step.name], rewrites.get(step.label)
        if isinstance(result, Errored):
            result = Vetted(status="broken", detail=one_line(result.message, 300))
        if isinstance(result, Vetted):
            prompt = rewritten.prompt if isinstance(rewritten, Rewritten) else None
            views.append(
                VettedTask(id=packed.task.id, status=result.status, detail=result.detail, prompt=prompt)
            )
    return views
