"""What a change must have shown before the adoption task takes it. A revert needs no proof."""

from datetime import timedelta

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import cross_checks
from rsi_api.ledger.runs import locks, steps, trials
from rsi_api.ledger.tables import Run, Team
from rsi_core.errors import Refused
from rsi_core.harness.loading import host_files
from rsi_core.runs.steps import AdoptionStep, Loaded, Step
from rsi_core.wire.views import Review

# A load check waits behind agents. It may also wait for ever, so it keeps a project's lock only so long.
KEPT_FOR_LOAD_CHECK = timedelta(minutes=5)


def needs_load_check(run: Run, spec: AdoptionStep) -> bool:
    """The fake loop's fixed text is not checked, so that a fake run needs no host."""
    return not (spec.adoption or run.fake_candidates)


def load_check(session: Session, run: Run, spec: AdoptionStep, surface: str) -> Loaded | None:
    """The check that has passed for this surface, with the host files of the review that `spec` belongs to."""
    wanted = surface, blobs.find(session, run, host_files.of_review(spec.label))
    found = (step.result for step in steps.of(session, run) if step.kind == "load")
    passed = (each for each in found if isinstance(each, Loaded))
    return next((each for each in passed if (each.surface, each.host_files) == wanted), None)


def ask_for_load_check(session: Session, run: Run, spec: AdoptionStep, review: Review) -> None:
    if not needs_load_check(run, spec):
        return
    if not load_check(session, run, spec, review["surfaces"][1]):
        steps.add(session, run, Step(kind="load", label=spec.label))
    cross_checks.ask(session, run, spec.label, review["surfaces"])
    if is_checking(session, run):
        locks.keep(session, run, KEPT_FOR_LOAD_CHECK)


def is_checking(session: Session, run: Run) -> bool:
    return any(steps.active(session, run, kind) for kind in ("load", cross_checks.KIND))


def lacking_trial(session: Session, run: Run, spec: AdoptionStep, surfaces: tuple[str, str]) -> str | None:
    """Why the change may not be adopted, where it must have won a trial. Its newest trial decides."""
    by_team = session.get_one(Team, run.team_id).require_better
    if spec.adoption or not (by_team or spec.require_better or run.settings.require_better):
        return None
    tried = trials.of_change(session, run, surfaces)
    if tried and tried[0].verdict == "better":
        return None
    found = (
        f"its trial in run {tried[0].run.number} was {tried[0].verdict}"
        if tried
        else "none has tried exactly these files"
    )
    return (
        f"{'Your team' if by_team else 'This project'} requires that a trial finds a change better, and {found}. "
        f"Run `rsi trial {spec.surface} --run {run.number}`."
    )


def require(session: Session, run: Run, spec: AdoptionStep, surfaces: tuple[str, str]) -> None:
    if lacking := lacking_trial(session, run, spec, surfaces):
        raise Refused(lacking)
    if needs_load_check(run, spec) and not load_check(session, run, spec, surfaces[1]):
        raise Refused("No load check has passed for the harness that this would make. Run the command again.")
    checks = cross_checks.of_review(session, run, spec.label, surfaces)
    if waiting := [host for host, step in checks.items() if step.result is None]:
        raise Refused(f"The load check on {' and '.join(waiting)} has not ended. Run the command again.")
    if loss := cross_checks.loss(checks):
        raise Refused(loss)
