"""The work of a run that had to be done again."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, aliased

from rsi_api.ledger.tables import Attempt, Call, Run, Step

_LATER = aliased(Attempt)
# A fetch that only found out which worker the run needs has not gone wrong.
_REROUTED = (Step.kind == "snapshot") & (Attempt.ending == "released") & Attempt.error.is_(None)
_REPEATED = (
    Attempt.ending.is_not(None)
    & ~_REROUTED
    & (
        (Step.state == "ready")
        | exists().where(
            _LATER.run_id == Attempt.run_id, _LATER.step_id == Attempt.step_id, _LATER.id > Attempt.id
        )
    )
)


def retries(session: Session, run: Run) -> int:
    """Attempts that failed or were interrupted, and whose step is run again. A person's stop is not one."""
    counted = select(func.count()).select_from(Attempt).join(Step)
    return session.scalars(
        counted.where(Attempt.run_id == run.id, _REPEATED, Attempt.error.is_not(None))
    ).one()


def usd(session: Session, run: Run) -> float:
    """What was spent on attempts that gave no result, and whose step is run again."""
    spent = select(func.sum(Call.usd)).select_from(Call).join(Attempt).join(Step)
    return float(session.scalar(spent.where(Call.run_id == run.id, _REPEATED, ~Call.in_flight)) or 0)
