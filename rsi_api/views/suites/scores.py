"""How a run that scores a harness on a suite is shown."""

from collections import Counter, defaultdict
from statistics import fmean

from sqlalchemy.orm import Session

from rsi_api.ledger.runs import splits
from rsi_api.ledger.tables import Run
from rsi_api.views.suites.trials import spent_by_step
from rsi_core.runs.kinds.score import ScoreRun
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Errored, Identified, Pinned, Probed, SeriesStep
from rsi_core.trials import betting, scoring, series
from rsi_core.trials.views import ScoredTask, ScoreView


def score_view(session: Session, run: Run, results: Results) -> ScoreView | None:
    if not isinstance(identified := results.get("identify"), Identified):
        return None
    tasks, pinned = _tasks(session, run, results, identified), results["snapshot"].expect(Pinned)
    passes = [scoring.Passes(task["passed"], task["rollouts"]) for task in tasks]
    # The rollouts that end first are no fair sample, so an unfinished run has no figures.
    finished, known = run.outcome == "probed", [task for task in tasks if task["rollouts"]]
    return ScoreView(
        pass_rate=scoring.pass_rate(passes) if finished else None,
        interval=scoring.interval(passes) if finished else None,
        confidence=betting.CONFIDENCE,
        usd_per_task=fmean(task["usd"] or 0 for task in known) if finished else None,
        tokens_per_task=fmean(task["tokens"] or 0 for task in known) if finished else None,
        model=pinned.solver,
        thinking=pinned.thinking_of(pinned.solver),
        harness=identified.harness,
        suite=identified.suite,
        repeats=run.submission.expect(ScoreRun).scoring.repeats,
        covers=identified.covers,
        split=splits.view(session, run),
        tasks=tasks,
    )


def _tasks(session: Session, run: Run, results: Results, identified: Identified) -> list[ScoredTask]:
    spent = spent_by_step(session, run)
    by_task: dict[int, dict[str, Probed]] = defaultdict(dict)
    for step, probed in series.scored(results):
        by_task[step.task][step.name] = probed
    errored = Counter(
        step.task
        for name, step in results.steps.items()
        if isinstance(step, SeriesStep) and isinstance(results[name], Errored)
    )

    def task(name: str, own: dict[str, Probed], errors: int) -> ScoredTask:
        costs = [spent.get(step, (0, 0)) for step in own]
        return ScoredTask(
            id=name,
            rollouts=len(own),
            passed=sum(each.status == "passed" for each in own.values()),
            tampered=sum(bool(each.tampered) for each in own.values()),
            errored=errors,
            usd=fmean(usd for usd, _ in costs) if own else None,
            tokens=fmean(tokens for _, tokens in costs) if own else None,
        )

    return [task(name, by_task[at], errored[at]) for at, name in enumerate(identified.tasks)]
