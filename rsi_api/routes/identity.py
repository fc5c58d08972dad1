from fastapi import APIRouter

from rsi_api.ledger.access import tokens
from rsi_api.routes.context import Db, Viewer
from rsi_api.views.cluster import token_view
from rsi_core.wire.administration import TokenView

router = APIRouter(tags=["identity"])


@router.get("/me")
def me(db: Db, who: Viewer) -> TokenView:
    """Whom the token stands for."""
    with db.transaction() as session:
        return token_view(session, tokens.get(session, who.token_id))
