"""Teams and their tokens."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Team, Token
from rsi_core.errors import Unauthorized


@dataclass(frozen=True)
class Caller:
    team_id: int
    user: str


def _sha(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def admit(session: Session, team: str, user: str, token: str) -> None:
    session.execute(insert(Team).values(name=team).on_conflict_do_nothing())
    team_id = select(Team.id).where(Team.name == team).scalar_subquery()
    session.execute(
        insert(Token).values(team_id=team_id, user_name=user, sha=_sha(token)).on_conflict_do_nothing()
    )


def authenticate(session: Session, token: str) -> Caller:
    found = session.scalar(select(Token).where(Token.sha == _sha(token)))
    if found is None:
        raise Unauthorized("The cluster does not know this token. Check RSI_TOKEN.")
    return Caller(found.team_id, found.user_name)


def lock(session: Session, team_id: int) -> Team:
    return session.get_one(Team, team_id, with_for_update={"key_share": True}, populate_existing=True)
