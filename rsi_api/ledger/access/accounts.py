"""What admins do to teams and tokens."""

import secrets

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams, tokens
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import clock
from rsi_api.ledger.tables import Team, Token
from rsi_core.errors import Conflict
from rsi_core.wire.administration import NewTeam, NewToken, TeamPolicy


def create_team(session: Session, caller: Caller, new: NewTeam) -> Team:
    if not session.scalar(insert(Team).values(name=new.name).on_conflict_do_nothing().returning(Team.id)):
        raise Conflict(f'There is a team "{new.name}" already. `rsi admin team set` changes it.')
    return set_policy(session, caller, new.name, new, "team create")


def set_policy(
    session: Session, caller: Caller, name: str, policy: TeamPolicy, action: str = "team set"
) -> Team:
    team, stated = teams.lock(session, teams.named(session, name).id), policy.model_dump(exclude_unset=True)
    for key, value in stated.items():
        setattr(team, key, value)
    audit.record(session, caller, action, {"name": name, **stated})
    return team


def issue_token(session: Session, caller: Caller, new: NewToken) -> tuple[Token, str]:
    secret = f"rsi_{secrets.token_urlsafe(32)}"
    token = tokens.admit(session, teams.named(session, new.team).name, new.user, new.role, secret, new.days)
    assert token is not None
    audit.record(session, caller, "token create", {"id": token.id, **new.model_dump()})
    return token, secret


def revoke_token(session: Session, caller: Caller, token_id: int) -> Token:
    token = tokens.get(session, token_id)
    token.revoked_at = token.revoked_at or clock(session)
    audit.record(session, caller, "token revoke", {"id": token_id, "user": token.user_name})
    return token
