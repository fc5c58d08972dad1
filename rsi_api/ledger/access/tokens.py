"""Tokens, which are stored only as hashes, and the callers that they stand for."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.tables import Token
from rsi_core.errors import Forbidden, NotFound, Unauthorized
from rsi_core.wire.views import ROLES, Role


@dataclass(frozen=True)
class Caller:
    token_id: int
    team_id: int
    user: str
    role: Role

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role, doing: str = "This") -> None:
        if not self.has(role):
            raise Forbidden(f"{doing} needs the role {role}, and your token has the role {self.role}.")


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def admit(
    session: Session, team: str, user: str, role: Role, secret: str, days: float | None
) -> Token | None:
    """Store a token. Returns None if it is stored already, and leaves that one unchanged even if it is revoked."""
    row = insert(Token).values(
        team_id=teams.ensure(session, team).id,
        user_name=user,
        role=role,
        sha=hashed(secret),
        expires_at=None if days is None else func.now() + timedelta(days=days),
    )
    return session.scalar(row.on_conflict_do_nothing().returning(Token))


def any_admin(session: Session) -> bool:
    return any(
        token.state == "valid" for token in session.scalars(select(Token).where(Token.role == "admin"))
    )


def get(session: Session, token_id: int) -> Token:
    if (token := session.get(Token, token_id)) is None:
        raise NotFound(f"There is no token {token_id}. `rsi admin token list` shows them.")
    return token


def authenticate(session: Session, secret: str) -> Caller:
    token = session.scalar(select(Token).where(Token.sha == hashed(secret)))
    if token is None:
        raise Unauthorized(
            "The cluster does not know this token.",
            terminal="Check RSI_TOKEN, or use `rsi login`.",
            page="Check that you pasted all of it.",
        )
    if token.state != "valid":
        raise Unauthorized(
            f"This token is {token.state}.",
            terminal="Ask an admin for a new one, and use `rsi login`.",
            page="Ask an admin for a new one.",
        )
    return Caller(token.id, token.team_id, token.user_name, token.role)
