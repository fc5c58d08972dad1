"""A project's mode, and what later sessions say about its adoptions."""

from collections import Counter

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.history import library
from rsi_api.ledger.tables import Adoption, Outcome, Project
from rsi_core.errors import Refused
from rsi_core.wire.requests import Judgements, ModeChange

# One improved session could be chance.
_IMPROVED_TO_EARN = 2


def project(session: Session, team_id: int, key: str) -> Project | None:
    return session.scalar(select(Project).filter_by(team_id=team_id, key=key))


def set_mode(session: Session, caller: Caller, change: ModeChange) -> None:
    if change.mode == "auto":
        caller.require("maintainer", "Turning auto mode on")
        if teams.lock(session, caller.team_id).second_person:
            raise Refused("Your team requires a second person for every adoption, so auto mode cannot be on.")
    row = insert(Project).values(team_id=caller.team_id, key=change.project, mode=change.mode)
    session.execute(row.on_conflict_do_update(index_elements=["team_id", "key"], set_={"mode": change.mode}))
    audit.record(session, caller, "mode", change.model_dump())


def aimed(session: Session, project_id: int) -> list[Adoption]:
    """The delivered adoptions that aimed at some friction, reverted ones too."""
    query = select(Adoption).where(Adoption.project_id == project_id, Adoption.aim.is_not(None))
    return [adoption for adoption in session.scalars(query.order_by(Adoption.id)) if adoption.delivered]


def record(session: Session, caller: Caller, report: Judgements) -> None:
    """A session counts once: one that has grown since it was judged is judged anew."""
    if (found := project(session, caller.team_id, report.project)) is None:
        return
    session.refresh(found, with_for_update={"key_share": True})
    for adoption in aimed(session, found.id):
        own = [each for each in report.judgements if each.adoption == adoption.number]
        if not (own and adoption.in_effect):
            continue
        for each in own:
            if each.started > adoption.created_at:
                about = each.model_dump(exclude={"adoption"}) | {"imported": False}
                session.merge(Outcome(team_id=found.team_id, adoption_id=adoption.id, **about))
        session.flush()
        session.refresh(adoption, ["outcomes"])
        effects = Counter(outcome.effect for outcome in adoption.outcomes if not outcome.imported)
        if effects["improved"] >= max(_IMPROVED_TO_EARN, effects["regressed"] + 1):
            library.earn(session, adoption, "later sessions improved")
