from fastapi import APIRouter, Response

from rsi_api.ledger.history import importing
from rsi_api.routes.context import Db, Maintainer, Viewer
from rsi_api.views.history import of_project
from rsi_core.wire.requests import Import, Name
from rsi_core.wire.views import Imported

router = APIRouter(tags=["history"])


@router.get("/history")
def export(db: Db, who: Viewer, project: Name, evidence: bool = False) -> Response:
    """A project's adoptions and lessons, and the runs that they came from."""
    with db.transaction(slow=True) as session:
        history = of_project(session, who.team_id, project, evidence)
    return Response(history.model_dump_json(), media_type="application/json")


@router.post("/history")
def load(db: Db, who: Maintainer, request: Import) -> Imported:
    return importing.load(db, who, request)
