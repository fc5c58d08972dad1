from fastapi import APIRouter

from rsi_api.ledger.adoption import outcomes
from rsi_api.routes.context import Db, Member, Viewer
from rsi_api.views.library import project_view
from rsi_core.wire.requests import Judgements, ModeChange, Name
from rsi_core.wire.views import ProjectView

router = APIRouter(tags=["projects"])


@router.get("/project")
def standing(db: Db, who: Viewer, project: Name) -> ProjectView:
    with db.transaction() as session:
        return project_view(session, who.team_id, project)


@router.post("/project/mode")
def set_mode(db: Db, who: Member, change: ModeChange) -> ProjectView:
    """Any member can turn auto mode off. Turning it on takes a maintainer."""
    with db.transaction() as session:
        outcomes.set_mode(session, who, change)
        return project_view(session, who.team_id, change.project)


@router.post("/project/outcomes")
def record_outcomes(db: Db, who: Member, report: Judgements) -> ProjectView:
    with db.transaction() as session:
        outcomes.record(session, who, report)
        return project_view(session, who.team_id, report.project)
