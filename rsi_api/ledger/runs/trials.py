"""The record of trials, by the surfaces that they compared."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select, tuple_, update
from sqlalchemy.orm import Session

from rsi_api.ledger.history import library
from rsi_api.ledger.runs import splits, steps
from rsi_api.ledger.tables import Adoption, Run, Step, Trial
from rsi_core.runs.board import Board, SeriesTally, Tally
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.runs.steps import Arranged
from rsi_core.trials import betting, costs, pairs, wording
from rsi_core.trials.requirements import CostVerdict
from rsi_core.trials.views import TrialSummary

NEWEST_FIRST = (Trial.run_id.desc(), Trial.step_id.desc())
# A trial of two models has the same harness on both sides, and is evidence for no change to it.
OF_HARNESSES = Trial.baseline != Trial.candidate


def begin(session: Session, run: Run, step: Step, arranged: Arranged) -> None:
    baseline, candidate = arranged.surfaces
    about = {"suite": arranged.suite, "baseline": baseline, "candidate": candidate}
    session.add(
        Trial(team_id=run.team_id, step_id=step.id, run_id=run.id, project_id=run.project_id, **about)
    )


def tried_run(run: type[Run]) -> ColumnElement[str]:
    """For a run in the enclosing query: the number of the run whose candidate it tries, as text."""
    number: ColumnElement[str] = run.submitted["trial"]["run"].astext
    return number


def of_run(session: Session, run: Run) -> Sequence[Trial]:
    return session.scalars(select(Trial).filter_by(run_id=run.id).order_by(Trial.step_id)).all()


def tallies(run: Run) -> dict[str, Tally]:
    return {label: Tally.model_validate(stored) for label, stored in run.tallies.items()}


def series(run: Run) -> dict[str, SeriesTally]:
    return {label: SeriesTally.model_validate(stored) for label, stored in run.series.items()}


def record(session: Session, run: Run, board: Board) -> None:
    """Store the tallies that the plan has moved on, and the verdicts that they have reached."""
    if not board.tallied:
        return
    before, run.tallies = tallies(run), {label: tally.model_dump() for label, tally in board.tallies.items()}
    run.series = {label: tally.model_dump(mode="json") for label, tally in board.series.items()}
    session.execute(
        update(Step).where(Step.run_id == run.id, Step.name.in_(board.tallied)).values(tallied=True)
    )
    for label, tally in board.tallies.items():
        if tally.verdict and tally != before.get(label):
            trial = next(each for each in of_run(session, run) if each.spec.label == label)
            _conclude(session, run, trial, tally.verdict)


def _conclude(session: Session, run: Run, trial: Trial, verdict: betting.Verdict) -> None:
    trial.verdict = verdict
    if run.batch and isinstance(run.submission, TrialRun):
        run.verdict = run.result = wording.upshot(summary(session, trial))
    # The run may go on with other trials, but this one's remaining rollouts would count for nothing.
    own = func.coalesce(Step.given["trial"].astext, "") == trial.spec.label
    steps.suspend(session, [run.id], Step.kind == "rollout", own)
    if trial.verdict == "better" and not (run.fake or run.submission.baseline_model):
        same = {"surface_before": trial.baseline, "surface_after": trial.candidate}
        for adoption in session.scalars(select(Adoption).filter_by(project_id=run.project_id, **same)):
            library.earn(session, adoption, library.WON_A_TRIAL)


def of_change(session: Session, run: Run, surfaces: tuple[str, str]) -> Sequence[Trial]:
    """The trials that reached a verdict on exactly this change, newest first. Fake ones judge only fake text."""
    query = select(Trial).filter_by(project_id=run.project_id, baseline=surfaces[0], candidate=surfaces[1])
    query = query.join(Trial.run).where(
        Trial.verdict.is_not(None), OF_HARNESSES, ~Run.fake | run.fake_candidates
    )
    return session.scalars(query.order_by(*NEWEST_FIRST)).all()


def on_cost(trial: Trial) -> CostVerdict:
    """Read from its tally, which a trial of release 0.1.0 lacks."""
    return tallies(trial.run).get(trial.spec.label, Tally()).costs.verdict


def summary(session: Session, trial: Trial, done: Sequence[pairs.Pair] | None = None) -> TrialSummary:
    """`done` are its counted pairs, if the caller has them."""
    run = trial.run
    if done is None:
        done = pairs.counted(trial.spec, steps.results(steps.of(session, run)))
    asked, before = trial.spec.trial, tuple_(Trial.run_id, Trial.step_id) < (run.id, trial.step_id)
    standing, amounts = pairs.standing(done, asked), [pair.amounts for pair in done if pair.amounts]
    found, priced = standing.conclusion(asked.margin), any(c.usd for pair in done for c in pair.costs or ())
    earlier = select(func.count()).select_from(Trial).filter_by(team_id=trial.team_id, suite=trial.suite)
    return TrialSummary(
        run=str(run.number),
        verdict=trial.verdict,
        pairs=found.pairs,
        difference=found.difference,
        interval=found.interval,
        confidence=betting.CONFIDENCE,
        no_worse=bool(trial.verdict) and standing.no_worse,
        margin=asked.margin,
        cost_verdict=standing.costs.verdict if trial.verdict else None,
        cost_ratio=costs.ratio(amounts),
        cost_interval=costs.interval(amounts, standing.costs.read_at),
        cost_unit="usd" if priced else "tokens",
        require=asked.require,
        more_rollouts=standing.more_rollouts(asked.margin),
        earlier_trials=session.scalars(earlier.join(Trial.run).where(before, Run.fake == run.fake)).one(),
        split=splits.view(session, run),
        covers=arranged.covers if isinstance(arranged := trial.step.result, Arranged) else None,
        tampering=pairs.tampering(done),
    )
