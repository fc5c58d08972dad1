from fastapi import APIRouter, Response
from sqlalchemy import text

from rsi_api.ledger.history import importing, uploads
from rsi_api.routes.context import Db, Maintainer, Viewer
from rsi_api.views.history import of_project
from rsi_core.wire.requests import Import, Name
from rsi_core.wire.views import Imported

router = APIRouter(tags=["history"])
# Near the limits, masking files or building rows can take longer than a transaction may otherwise stand idle.
_PATIENCE = text("SET LOCAL idle_in_transaction_session_timeout = '2min'")


@router.get("/history")
def export(db: Db, who: Viewer, project: Name, evidence: bool = False) -> Response:
    """A project's adoptions and lessons, and the runs that they came from."""
    with db.transaction() as session:
        session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        session.execute(_PATIENCE)
        history = of_project(session, who.team_id, project, evidence)
    return Response(history.model_dump_json(), media_type="application/json")


@router.post("/history")
def load(db: Db, who: Maintainer, request: Import) -> Imported:
    """All that is slow comes first, so that the one transaction which adds rows holds its locks briefly."""
    with db.transaction() as session:
        uploaded = uploads.fetch(session, who, request)
    history, notes = uploads.admit(uploaded)
    with db.transaction() as session:
        session.execute(_PATIENCE)
        evidence = uploads.store_evidence(session, who, history)
    with db.transaction() as session:
        session.execute(_PATIENCE)
        return importing.Load(session, who, request).all(history, evidence, notes)
