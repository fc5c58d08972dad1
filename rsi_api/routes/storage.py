from fastapi import APIRouter

from rsi_api.ledger.runs import retention
from rsi_api.routes.context import Db, Maintainer, Viewer
from rsi_api.views.storage import freed_view, storage_view
from rsi_core.wire.storage import Freed, Freeing, StorageView

router = APIRouter(prefix="/storage", tags=["storage"])


@router.get("")
def use(db: Db, who: Viewer) -> StorageView:
    """What the team stores, and its quota."""
    with db.transaction() as session:
        return storage_view(session, who.team_id)


@router.post("/free")
def free(db: Db, who: Maintainer, request: Freeing) -> Freed:
    """Delete the evidence of each project's older runs."""
    pruned = retention.free(db, who, request.keep_runs)
    with db.transaction() as session:
        return freed_view(session, who.team_id, pruned)
