"""What a search can still spend under each cap, and what its steps have cost."""

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from rsi_api.ledger.money import quotas
from rsi_api.ledger.runs import batches, locks
from rsi_api.ledger.tables import Attempt, Call, Run, Step
from rsi_core.errors import DollarCapTooLow, MonthlyCapTooLow
from rsi_core.evolution.caps import Purse
from rsi_core.text import dollars


def of(session: Session, run: Run) -> list[Purse]:
    """What a shared cap leaves is divided among the live searches that spend from it, since each needs its trial."""

    def searches(*where: ColumnElement[bool]) -> int:
        others = select(func.count()).where(locks.LIVE, Run.kind == run.kind, Run.id != run.id, *where)
        return 1 + session.scalars(others).one()

    cap, capped = run.settings.max_usd, float(run.capped_usd)
    own = f"its cap of {dollars(cap)}"
    found = [Purse(DollarCapTooLow.code, own, cap - capped, capped, run.capped_usd == run.usd)]
    for room in quotas.rooms(session, run.team_id):
        whose = Run.team_id == run.team_id if room.code == MonthlyCapTooLow.code else true()
        part = room.unspent / searches(whose, Run.usd > Run.notional_usd)
        found.append(Purse(room.code, room.name, part, float(run.usd - run.notional_usd), False))
    for room in batches.rooms(session, run):
        part = room.unspent / searches(Run.team_id == run.team_id, Run.batch == run.batch, Run.usd > 0)
        found.append(Purse(room.code, room.name, part, float(run.usd), True))
    return found


def by_step(session: Session, run: Run, purse: Purse) -> dict[str, float]:
    """By the names of the run's steps, what all their attempts have taken from the purse."""
    spent = select(Step.name, func.sum(Call.usd)).select_from(Call).join(Attempt).join(Step)
    spent = spent.where(Call.run_id == run.id, ~Call.in_flight).group_by(Step.name)
    counted = spent if purse.counts_notional else spent.where(~Call.notional)
    return {name: float(usd) for name, usd in session.execute(counted)}
