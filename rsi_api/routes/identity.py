from fastapi import APIRouter
from typing_extensions import TypedDict

from rsi_api.ledger.access import tokens, web_sessions
from rsi_api.routes.context import Config, Db, Viewer
from rsi_api.views.cluster import token_view
from rsi_core.wire.administration import TokenView
from rsi_core.wire.requests import NewLink

router = APIRouter(tags=["identity"])


class Link(TypedDict):
    # To be added to the cluster's address.
    path: str
    seconds: int


@router.get("/me")
def me(db: Db, who: Viewer) -> TokenView:
    """Whom the token stands for."""
    with db.transaction() as session:
        return token_view(session, tokens.get(session, who.token_id))


@router.post("/web/links")
def new_link(db: Db, who: Viewer, config: Config, new: NewLink) -> Link:
    """A link that signs a browser in to the dashboard, once, as this token."""
    with db.transaction() as session:
        key = web_sessions.begin(session, who.token_id, new.secure, new.handoff, is_link=True)
    return Link(path=f"{config.dashboard_path}/enter?key={key}", seconds=web_sessions.LINK_LIFETIME.seconds)
