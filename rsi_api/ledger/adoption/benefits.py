"""The evidence that a run's candidates help. A trial can come after the run, so this is worked out each time."""

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.runs import surfaces, trials
from rsi_api.ledger.tables import Run, Trial
from rsi_core.runs import benefit
from rsi_core.runs.results import Results
from rsi_core.trials.betting import Verdict
from rsi_core.wire.views import Benefit


def of(
    session: Session, run: Run, results: Results, label: str, reviewed: tuple[str, str] | None = None
) -> Benefit | None:
    """`reviewed` are the surfaces before and after, as the gate found them. The fake loop's text is not judged."""
    if run.fake_candidates or run.imported:
        return None
    return benefit.assess(results, label, _verdict(session, run, label, reviewed))


def of_open(session: Session, run: Run, results: Results) -> dict[str, Benefit]:
    """By label, while the run's candidates await a decision."""
    if run.outcome not in ("pending", "unchanged") or run.pruned:
        return {}
    return {
        label: found
        for label in candidates.offered(session, run)
        if (found := of(session, run, results, label))
    }


def hold(session: Session, run: Run, results: Results) -> str | None:
    """Why the selected candidate needs a person. `run.hold` does not know of later trials."""
    if run.outcome != "pending" or not run.selected or not (found := of(session, run, results, run.selected)):
        return run.hold
    if not found["shown"]:
        return run.hold or benefit.NO_SIGN
    won = _verdict(session, run, run.selected) == "better"
    return benefit.regression(results, run.selected) if won else run.hold


def _verdict(
    session: Session, run: Run, label: str, reviewed: tuple[str, str] | None = None
) -> Verdict | None:
    """The verdict of the newest real trial that decided on this candidate, or on the same change from elsewhere."""
    query = select(Trial).join(Trial.run).options(contains_eager(Trial.run))
    query = query.where(Trial.project_id == run.project_id)
    query = query.where(Trial.verdict.in_(("better", "worse")), ~Run.fake).order_by(*trials.NEWEST_FIRST)
    if not (decided := session.scalars(query).all()):
        return None
    same = [reviewed]
    if not run.pruned:
        base = surfaces.base(session, run)
        same.append((base.sha, base.apply(surfaces.changes(session, run, label)).sha))

    def is_about_it(trial: Trial) -> bool:
        asked = trial.spec.trial
        named = (
            (asked.run, asked.label or run.selected) if asked.run else (trial.run.number, trial.spec.surface)
        )
        return named == (run.number, label) or (trial.baseline, trial.candidate) in same

    return next((trial.verdict for trial in decided if is_about_it(trial)), None)
