"""Teams, and what their admins allow them."""

from fnmatch import fnmatchcase

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Batch, Team
from rsi_core.errors import Forbidden, NotFound


def named(session: Session, name: str) -> Team:
    if (team := session.scalar(select(Team).where(Team.name == name))) is None:
        raise NotFound(f'There is no team "{name}".', terminal="`rsi admin team list` shows them.")
    return team


def ensure(session: Session, name: str) -> Team:
    session.execute(insert(Team).values(name=name).on_conflict_do_nothing())
    return named(session, name)


def lock(session: Session, team_id: int) -> Team:
    return session.get_one(Team, team_id, with_for_update={"key_share": True}, populate_existing=True)


def require_model(team: Team, model: str) -> None:
    """An entry is a connection, or a pattern for `connection/model`."""
    if not any(fnmatchcase(model, entry if "/" in entry else f"{entry}/*") for entry in team.models):
        raise Forbidden(f"Your team may not use {model}. Its models are: {', '.join(team.models) or 'none'}.")


def batch(session: Session, team_id: int, number: int) -> Batch:
    if (found := session.get(Batch, (team_id, number))) is None:
        raise NotFound(f"There is no batch b{number}.")
    return found
