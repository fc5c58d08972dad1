"""Browsers that are signed in, and the links that sign them in. Like tokens, both are stored only as hashes."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, joinedload

from rsi_api.ledger.access.tokens import hashed
from rsi_api.ledger.tables import Token, WebSession
from rsi_core.errors import Unauthorized

LINK_LIFETIME = timedelta(minutes=5)
LIFETIME = timedelta(days=7)
_CURRENT = WebSession.expires_at > func.now()


def begin(session: Session, token_id: int, secure: bool, handoff: str | None, is_link: bool = False) -> str:
    """Returns the secret."""
    session.execute(delete(WebSession).where(~_CURRENT))
    secret = secrets.token_urlsafe(32)
    row = WebSession(sha=hashed(secret), token_id=token_id, secure=secure, handoff=handoff)
    row.is_link, row.expires_at = is_link, func.now() + (LINK_LIFETIME if is_link else LIFETIME)
    session.add(row)
    return secret


def redeem(session: Session, secret: str) -> tuple[str, bool]:
    """Exchange a link for a session, once. Returns its secret, and whether the browser comes over TLS."""
    used = delete(WebSession).where(WebSession.sha == hashed(secret), WebSession.is_link, _CURRENT)
    link: WebSession | None = session.scalar(used.returning(WebSession))
    if link is None:
        raise Unauthorized("This link has been used, or has expired.")
    return begin(session, link.token_id, link.secure, link.handoff), link.secure


def find(session: Session, secret: str) -> WebSession:
    query = select(WebSession).where(WebSession.sha == hashed(secret), ~WebSession.is_link, _CURRENT)
    if (found := session.scalar(query.options(joinedload(WebSession.token).joinedload(Token.team)))) is None:
        raise Unauthorized("You are not signed in.")
    if found.token.state != "valid":
        raise Unauthorized(
            f"The token that you signed in with is {found.token.state}. Ask an admin for a new one."
        )
    return found


def end(session: Session, secret: str) -> None:
    session.execute(delete(WebSession).where(WebSession.sha == hashed(secret)))
