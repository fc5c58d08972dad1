"""The record of trials, by the surfaces that they compared."""

from collections.abc import Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.history import library
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Adoption, Run, Step, Trial
from rsi_core.runs.steps import Arranged, Result
from rsi_core.trials import betting, pairs
from rsi_core.trials.views import TrialSummary


def begin(session: Session, run: Run, _step: Step, arranged: Arranged) -> None:
    baseline, candidate = arranged.surfaces
    about = {"suite": arranged.suite, "baseline": baseline, "candidate": candidate}
    session.add(Trial(team_id=run.team_id, run_id=run.id, project_id=run.project_id, **about))


def conclude(session: Session, run: Run, results: Mapping[str, Result]) -> None:
    trial = session.get_one(Trial, run.id)
    trial.verdict = _conclusion(run, results).verdict
    if trial.verdict == "better" and not run.fake:
        same = {"surface_before": trial.baseline, "surface_after": trial.candidate}
        for adoption in session.scalars(select(Adoption).filter_by(project_id=run.project_id, **same)):
            library.earn(session, adoption, library.WON_A_TRIAL)


def _conclusion(run: Run, results: Mapping[str, Result]) -> betting.Conclusion:
    return pairs.conclusion(results, run.submitted["trial"]["max_rollouts"])


def of_change(session: Session, run: Run, surfaces: tuple[str, str]) -> Sequence[Trial]:
    """The trials that reached a verdict on exactly this change, newest first. Fake ones judge only fake text."""
    query = select(Trial).filter_by(project_id=run.project_id, baseline=surfaces[0], candidate=surfaces[1])
    query = query.join(Trial.run).where(Trial.verdict.is_not(None), ~Run.fake | run.fake_candidates)
    return session.scalars(query.order_by(Trial.run_id.desc())).all()


def summary(session: Session, trial: Trial, results: Mapping[str, Result] | None = None) -> TrialSummary:
    run = trial.run
    results = results or steps.results(steps.of(session, run))
    found = _conclusion(run, results)
    earlier = select(func.count()).select_from(Trial).filter_by(team_id=trial.team_id, suite=trial.suite)
    return TrialSummary(
        run=str(run.number),
        verdict=trial.verdict,
        pairs=found.pairs,
        difference=found.difference,
        interval=found.interval,
        confidence=betting.CONFIDENCE,
        earlier_trials=session.scalars(
            earlier.join(Trial.run).where(Run.id < run.id, Run.fake == run.fake)
        ).one(),
        tampering=pairs.tampering(results, run.submitted["trial"]["max_rollouts"]),
    )
