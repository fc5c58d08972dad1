"""How many bytes a team stores, and its quota."""

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.tables import StorageChange, Team
from rsi_core.errors import QuotaReached
from rsi_core.limits import MAINTAINER_GRACE_BYTES, MEMBER_GRACE_BYTES, MIB
from rsi_core.text import advice, byte_size


def book(session: Session, team_id: int, change: int) -> None:
    if change:
        session.execute(insert(StorageChange).inline().values(team_id=team_id, size=change))


def of(session: Session, team_id: int) -> int:
    return int(session.scalar(select(func.sum(StorageChange.size)).filter_by(team_id=team_id)) or 0)


def sum_up(session: Session) -> None:
    """Replace each team's changes with their sum."""
    free = select(StorageChange.id).with_for_update(skip_locked=True)
    gone = delete(StorageChange).where(StorageChange.id.in_(free))
    rows = gone.returning(StorageChange.team_id, StorageChange.size).cte()
    sums = select(rows.c.team_id, func.sum(rows.c.size)).group_by(rows.c.team_id)
    session.execute(insert(StorageChange).from_select(["team_id", "size"], sums).add_cte(rows))


def require_room(session: Session, team_id: int) -> None:
    """Call this before work or an upload that is not paid for yet."""
    if (quota := _quota(session, team_id)) is not None and (used := of(session, team_id)) >= quota:
        raise _refusal(session.get_one(Team, team_id), quota, f"Your team stores {byte_size(used)}")


def require_fit(session: Session, team_id: int, added: int, grace: int = 0) -> None:
    """Call this after booking an upload. The team's row stays locked, so two uploads cannot take the same room."""
    if added and (quota := _quota(session, team_id)) is not None:
        team = teams.lock(session, team_id)
        if (used := of(session, team_id)) > quota + grace:
            standing = f"These files would add {byte_size(added)} to your team's {byte_size(used - added)}"
            raise _refusal(team, quota, standing)


def require_harness_fit(session: Session, sender: Caller, added: int) -> None:
    """Adoptions and reverts send the harness. Only the sender says that it is one, so the total has a limit too."""
    grace = MAINTAINER_GRACE_BYTES if sender.has("maintainer") else MEMBER_GRACE_BYTES
    require_fit(session, sender.team_id, added, grace)


def _quota(session: Session, team_id: int) -> int | None:
    mebibytes = session.scalar(select(Team.storage_mb).where(Team.id == team_id))
    return None if mebibytes is None else mebibytes * MIB


def _refusal(team: Team, quota: int, standing: str) -> QuotaReached:
    remedy = advice.FREE_SPACE.format(team=team.name)
    return QuotaReached(f"{standing}, and its storage quota is {byte_size(quota)}. {remedy}")
