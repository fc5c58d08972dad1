"""How a team sees what it stores."""

from sqlalchemy.orm import Session

from rsi_api.ledger.storage import sweeping, usage
from rsi_api.ledger.tables import Team
from rsi_core.wire.storage import Freed, StorageView


def storage_view(session: Session, team_id: int) -> StorageView:
    team = session.get_one(Team, team_id)
    return StorageView(stored_bytes=usage.of(session, team_id), storage_mb=team.storage_mb)


def freed_view(session: Session, team_id: int, pruned_runs: int) -> Freed:
    later = sweeping.is_any_unnamed(session, team_id)
    return Freed(**storage_view(session, team_id), pruned_runs=pruned_runs, frees_more=later)
