"""Teams and tokens."""

from fastapi import APIRouter

from rsi_api.ledger.access import accounts
from rsi_api.ledger.control import stopping
from rsi_api.routes.context import Admin, Config, Db, Number
from rsi_api.views.cluster import team_view, team_views, token_view, token_views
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
        return {"teams": team_views(session)}


@router.post("/teams")
def create_team(db: Db, who: Admin, new: NewTeam) -> TeamView:
    with db.transaction() as session:
        return team_view(session, accounts.create_team(session, who, new))


@router.post("/teams/{team}")
def set_team(db: Db, who: Admin, team: TeamName, policy: TeamPolicy) -> TeamView:
    with db.transaction() as session:
        return team_view(session, accounts.set_policy(session, who, team, policy))


@router.get("/tokens")
def list_tokens(db: Db, team: TeamName | None = None) -> dict[str, list[TokenView]]:
    with db.transaction() as session:
        return {"tokens": token_views(session, team)}


@router.post("/tokens")
def create_token(db: Db, who: Admin, new: NewToken) -> IssuedToken:
    """This is the only time that the token itself is shown."""
    with db.transaction() as session:
        token, secret = accounts.issue_token(session, who, new)
        return IssuedToken(**token_view(session, token), token=secret)


@router.post("/tokens/{number}/revoke")
def revoke_token(db: Db, who: Admin, config: Config, number: Number) -> TokenView:
    if number == who.token_id:
        fix = "" if config.local else " Log in with another admin's token first."
        raise Refused(f"Token {number} is the one that you are using.{fix}")
    with db.transaction() as session:
        return token_view(session, accounts.revoke_token(session, who, number))


@router.post("/tokens/{number}/abort")
def abort_runs_of_token(db: Db, who: Admin, number: Number) -> dict[str, int]:
    with db.transaction() as session:
        return {"aborted_runs": stopping.abort_runs_of_token(session, who, number)}
