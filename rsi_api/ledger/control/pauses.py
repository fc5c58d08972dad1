"""Pauses and drains. They are rows, so they outlast every restart."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, delete, exists, false, or_, select, true
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import wake_after_commit
from rsi_api.ledger.tables import Restriction, RestrictionMode, Run, Step, Team, Token
from rsi_core.errors import Draining, NotFound, UsageError
from rsi_core.runs.registry import kinds_where
from rsi_core.runs.steps import QUEUES
from rsi_core.wire.administration import Scope


def queues_of(scope: Scope) -> Sequence[str]:
    return [scope.queue] if scope.queue else QUEUES


def filters(session: Session, scope: Scope) -> dict[str, Any]:
    """A scope's values, by the names that the columns of runs and restrictions share."""
    team_id = teams.named(session, scope.team).id if scope.team else None
    if scope.user:
        # A stop for a misspelt name would look as if it had worked.
        in_team = [Token.team_id == team_id] if scope.team else []
        if not session.scalar(select(exists().where(Token.user_name == scope.user, *in_team))):
            where = f" in the team {scope.team}" if scope.team else ""
            raise NotFound(f'There is no user "{scope.user}"{where}. `rsi admin token list` shows them.')
    if scope.batch is not None:
        if team_id is None:
            raise UsageError("Each team counts its own batches, so --batch needs --team.")
        teams.batch(session, team_id, scope.batch)
    return {"team_id": team_id, "user_name": scope.user, "batch": scope.batch}


def will_need(scope: Scope) -> ColumnElement[bool]:
    """Whether the run of the enclosing query, if it is live, may yet have a step in the scope's queues."""
    editing = Run.kind.in_(kinds_where(lambda traits: "edit" in traits.queues))
    return {"edit": editing, "adopt": false()}.get(scope.queue or "", true())


def within(table: type[Run] | type[Restriction], values: dict[str, Any]) -> list[ColumnElement[bool]]:
    return [getattr(table, name) == value for name, value in values.items() if value is not None]


def _covers(**values: Any) -> ColumnElement[bool]:
    """Whether the restriction of the enclosing query has each of these values, or leaves that column open."""
    columns = {getattr(Restriction, name): value for name, value in values.items()}
    return and_(true(), *(or_(column.is_(None), column == value) for column, value in columns.items()))


def _covers_run(run: Run | type[Run]) -> ColumnElement[bool]:
    return _covers(team_id=run.team_id, user_name=run.user_name, batch=run.batch)


def paused() -> ColumnElement[bool]:
    """Whether the step and run of the enclosing query are paused."""
    pause = exists().where(Restriction.mode == "paused", Restriction.queue == Step.queue, _covers_run(Run))
    return pause.correlate(Run, Step)


def on(session: Session, run: Run, mode: RestrictionMode, queues: Collection[str]) -> Restriction | None:
    of_queues = select(Restriction).where(Restriction.mode == mode, Restriction.queue.in_(queues))
    return session.scalar(of_queues.where(_covers_run(run)).limit(1))


def require_open(session: Session, run: Run, queues: Collection[str]) -> None:
    if restriction := on(session, run, "draining", queues):
        raise Draining(
            f"The {restriction.queue} queue takes no new work: {describe(restriction)}. Try again later."
        )


def describe(restriction: Restriction) -> str:
    verb = "paused" if restriction.mode == "paused" else "began to drain"
    return f"{restriction.placed_by} {verb} it at {restriction.since:%Y-%m-%d %H:%M:%S} UTC"


def restrict(session: Session, caller: Caller, scope: Scope, mode: RestrictionMode) -> None:
    place(session, scope, mode, caller.user)
    action = "queue pause" if mode == "paused" else "queue drain"
    audit.record(session, caller, action, scope.model_dump(exclude_none=True))


def place(session: Session, scope: Scope, mode: RestrictionMode, user: str) -> None:
    """Once this commits, no claim or submission can still be under way that has not seen it."""
    values = filters(session, scope)
    affected = select(Team.id).where(*([Team.id == values["team_id"]] if scope.team else []))
    session.execute(affected.order_by(Team.id).with_for_update(key_share=True))
    same = delete(Restriction).filter_by(**values).where(Restriction.queue.in_(queues_of(scope)))
    # A drain could never end under a pause, so it replaces the pause.
    session.execute(same if mode == "draining" else same.where(Restriction.mode == mode))
    # The runs that a drain has accepted may still be adopted, unless it names that queue.
    spared = {"adopt"} if mode == "draining" and scope.queue is None else set()
    session.add_all(
        Restriction(queue=queue, mode=mode, placed_by=user, **values)
        for queue in queues_of(scope)
        if queue not in spared
    )


def lift(session: Session, caller: Caller, scope: Scope) -> None:
    """Lift the restrictions that lie wholly within a scope."""
    inside = within(Restriction, filters(session, scope))
    session.execute(delete(Restriction).where(Restriction.queue.in_(queues_of(scope)), *inside))
    audit.record(session, caller, "queue resume", scope.model_dump(exclude_none=True))
    for queue in queues_of(scope):
        wake_after_commit(session, queue)


def touching(session: Session, scope: Scope) -> Sequence[Restriction]:
    """The restrictions that overlap a scope."""
    stated = {name: value for name, value in filters(session, scope).items() if value is not None}
    overlapping = select(Restriction).where(Restriction.queue.in_(queues_of(scope)), _covers(**stated))
    return session.scalars(overlapping.order_by(Restriction.id)).all()
