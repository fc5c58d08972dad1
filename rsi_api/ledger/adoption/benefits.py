"""The evidence that a run's candidates help. A trial can come after the run, so this is worked out each time."""

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager, joinedload

from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.runs import surfaces, trials
from rsi_api.ledger.tables import Run, Trial
from rsi_core.runs import benefit
from rsi_core.runs.results import Results
from rsi_core.trials.requirements import MARGIN
from rsi_core.wire.views import Benefit


def of(
    session: Session, run: Run, results: Results, label: str, reviewed: tuple[str, str] | None = None
) -> Benefit | None:
    """`reviewed` are the surfaces before and after, as the gate found them. The fake loop's text is not judged."""
    if run.traits.trains:
        return benefit.assess_search(_verdict(session, run, label, reviewed))
    if run.fake_candidates or run.imported:
        return None
    if run.traits.cuts:
        return benefit.assess_cut(_verdict(session, run, label, reviewed))
    return benefit.assess(results, label, _verdict(session, run, label, reviewed))


def of_search(session: Session, run: Run, reviewed: tuple[str, str] | None = None) -> benefit.Finding | None:
    """What trials have found of a search's candidate, also after the gate."""
    return _verdict(session, run, run.selected, reviewed) if run.state == "done" and run.selected else None


def with_kept_parts(session: Session, run: Run, label: str, reviewed: tuple[str, str]) -> Benefit:
    """A cut of which the user keeps some parts goes by the trial of the whole cut, until it has its own."""
    if own := _verdict(session, run, None, reviewed):
        return benefit.assess_cut(own)
    leaner = benefit.assess_cut(_verdict(session, run, label))
    return {**leaner, "text": f"{leaner['text']} That is said of the leaner harness, without what you keep."}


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
    won = _verdict(session, run, run.selected) in ("better", "cheaper", "no-worse")
    return benefit.regression(results, run.selected) if won else run.hold


def _verdict(
    session: Session, run: Run, label: str | None, reviewed: tuple[str, str] | None = None
) -> benefit.Finding | None:
    """The verdict of the newest real trial that decided on this candidate, or on the same change from elsewhere."""
    query = select(Trial).join(Trial.run).options(contains_eager(Trial.run), joinedload(Trial.step))
    query = query.where(Trial.project_id == run.project_id, trials.OF_HARNESSES)
    query = query.where(Trial.verdict.is_not(None), ~Run.fake).order_by(*trials.NEWEST_FIRST)
    decided = [(trial, found) for trial in session.scalars(query) if (found := _finding(trial, run))]
    if not decided:
        return None
    same = [reviewed]
    if label and not run.pruned:
        base = surfaces.base(session, run)
        same.append((base.sha, base.apply(surfaces.changes(session, run, label)).sha))

    def is_about_it(trial: Trial) -> bool:
        asked = trial.spec.trial
        named = (
            (asked.run, asked.label or run.selected) if asked.run else (trial.run.number, trial.spec.surface)
        )
        is_named = named == (run.number, label) and not asked.keep
        return is_named or (trial.baseline, trial.candidate) in same

    return next((found for trial, found in decided if is_about_it(trial)), None)


def _finding(trial: Trial, run: Run) -> benefit.Finding | None:
    """Whoever submits a trial chooses its margin, so a wide one counts only for the pruning that chose it."""
    if trial.verdict != "inconclusive":
        return trial.verdict
    # A trial of release 0.1.0 has no tally, and no cost.
    tally = trials.tallies(trial.run).get(trial.spec.label)
    is_narrow = trial.spec.trial.margin <= MARGIN
    if tally and run.traits.cuts:
        found = benefit.of_cut(tally)
        return found if is_narrow or trial.run_id == run.id or found == "dearer" else None
    if tally and run.traits.trains and not benefit.of_search(tally, trial.spec.trial.require):
        return None
    return "cheaper" if tally and "cheaper" in tally.met and is_narrow else None
