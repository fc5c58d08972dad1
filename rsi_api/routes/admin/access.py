"""Teams and tokens."""

from fastapi import APIRouter
from sqlalchemy import func, select

from rsi_api.ledger.access import audit, teams, tokens
from rsi_api.ledger.control import stopping
from rsi_api.ledger.tables import Team, Token
from rsi_api.routes.context import Admin, Config, Db, Number
from rsi_api.views.cluster import team_view, token_view
from rsi_core.errors import Refused
from rsi_core.wire.administration import (
    IssuedToken,
    NewTeam,
    NewToken,
    TeamName,
    TeamPolicy,
    TeamView,
    TokenView,
)

router = APIRouter()


@router.get("/teams")
def list_teams(db: Db) -> dict[str, list[TeamView]]:
    with db.transaction() as session:
        return {
            "teams": [team_view(session, team) for team in session.scalars(select(Team).order_by(Team.name))]
        }


@router.post("/teams")
def create_team(db: Db, who: Admin, new: NewTeam) -> TeamView:
    with db.transaction() as session:
        audit.record(session, who, "team create", new.model_dump(exclude_unset=True))
        return team_view(session, teams.create(session, new))


@router.post("/teams/{team}")
def set_team(db: Db, who: Admin, team: TeamName, policy: TeamPolicy) -> TeamView:
    with db.transaction() as session:
        audit.record(session, who, "team set", {"name": team, **policy.model_dump(exclude_unset=True)})
        return team_view(session, teams.set_policy(session, team, policy))


@router.get("/tokens")
def list_tokens(db: Db, team: TeamName | None = None) -> dict[str, list[TokenView]]:
    with db.transaction() as session:
        where = [Token.team_id == teams.named(session, team).id] if team else []
        found = session.scalars(select(Token).where(*where).order_by(Token.id))
        return {"tokens": [token_view(session, token) for token in found]}


@router.post("/tokens")
def create_token(db: Db, who: Admin, new: NewToken) -> IssuedToken:
    """This is the only time that the token itself is shown."""
    with db.transaction() as session:
        token, secret = tokens.issue(session, new)
        audit.record(session, who, "token create", {"id": token.id, **new.model_dump()})
        return IssuedToken(**token_view(session, token), token=secret)


@router.post("/tokens/{number}/revoke")
def revoke_token(db: Db, who: Admin, config: Config, number: Number) -> TokenView:
    if number == who.token_id:
        fix = "" if config.local else " Log in with another admin's token first."
        raise Refused(f"Token {number} is the one that you are using.{fix}")
    with db.transaction() as session:
        token = tokens.get(session, number)
        token.revoked_at = token.revoked_at or session.scalars(select(func.now())).one()
        audit.record(session, who, "token revoke", {"id": number, "user": token.user_name})
        return token_view(session, token)


@router.post("/tokens/{number}/abort")
def abort_runs_of_token(db: Db, who: Admin, number: Number) -> dict[str, int]:
    with db.transaction() as session:
        return {"aborted_runs": stopping.abort_runs_of_token(session, who, number)}
