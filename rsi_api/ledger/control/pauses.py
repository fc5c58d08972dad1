"""Pauses and drains. They are rows, so they outlast every restart."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, delete, exists, false, or_, select, true
from sqlalchemy.orm import Session, joinedload

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import wake_after_commit
from rsi_api.ledger.tables import Restriction, RestrictionMode, Run, Step, Team, Token
from rsi_core.errors import Draining, NotFound, UsageError
from rsi_core.runs.holds import DRAINED_TOGETHER
from rsi_core.runs.registry import kinds_where
from rsi_core.runs.steps import QUEUES
from rsi_core.wire.administration import Resuming, Scope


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
            raise NotFound(
                f'There is no user "{scope.user}"{where}.', terminal="`rsi admin token list` shows them."
            )
    if scope.batch is not None:
        if team_id is None:
            raise UsageError(
                "Each team counts its own batches, so",
                terminal="--batch needs --team.",
                page="name the team too.",
            )
        teams.batch(session, team_id, scope.batch)
    return {"team_id": team_id, "user_name": scope.user, "batch": scope.batch}


def scope_of(restriction: Restriction) -> dict[str, Any]:
    """What `filters` gave for the restriction's scope."""
    return {"team_id": restriction.team_id, "user_name": restriction.user_name, "batch": restriction.batch}


def will_need(queue: str | None) -> ColumnElement[bool]:
    """Whether the run of the enclosing query, if it is live, may yet have a step in this queue, or in any."""
    editing = Run.kind.in_(kinds_where(lambda traits: "edit" in traits.queues))
    return {"edit": editing, "adopt": false()}.get(queue or "", true())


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
    team = f", for the team {restriction.team.name}" if restriction.team else ""
    return f"{restriction.placed_by} {verb} it at {restriction.since:%Y-%m-%d %H:%M:%S} UTC{team}"


def pause(session: Session, caller: Caller, scope: Scope) -> None:
    place(session, scope, "paused", caller.user)
    audit.record(session, caller, "queue pause", scope.model_dump(exclude_none=True))


def drain(session: Session, caller: Caller, scope: Scope) -> Sequence[Restriction]:
    """A drain could never end under a pause, so it lifts the pause of its own scope. Returns that."""
    place(session, scope, "draining", caller.user)
    lifted = _remove(session, *_of_scope(session, scope, exact=True), Restriction.mode == "paused")
    detail = {"lifted_pause_of": [each.queue for each in lifted]} if lifted else {}
    audit.record(session, caller, "queue drain", scope.model_dump(exclude_none=True) | detail)
    return lifted


def place(session: Session, scope: Scope, mode: RestrictionMode, user: str) -> list[Restriction]:
    """Once this commits, no claim or submission can still be under way that has not seen it."""
    values = filters(session, scope)
    affected = select(Team.id).where(*([Team.id == values["team_id"]] if scope.team else []))
    session.execute(affected.order_by(Team.id).with_for_update(key_share=True))
    queues = DRAINED_TOGETHER if mode == "draining" and scope.queue is None else queues_of(scope)
    placed = {queue: Restriction(queue=queue, mode=mode, placed_by=user, **values) for queue in queues}
    # The rows get new ids, so a page that showed the earlier ones cannot lift these.
    same = delete(Restriction).filter_by(mode=mode, **values).where(Restriction.queue.in_(queues))
    ended = same.returning(Restriction.queue, Restriction.killed_steps, Restriction.aborted_runs)
    for queue, killed, aborted in session.execute(ended):
        placed[queue].killed_steps, placed[queue].aborted_runs = killed, aborted
    session.add_all(placed.values())
    session.flush()
    return list(placed.values())


def lift(session: Session, caller: Caller, request: Resuming) -> Sequence[Restriction]:
    """Lift the restrictions that lie wholly within a scope, or those of exactly that scope."""
    audit.record(session, caller, "queue resume", request.model_dump(exclude_defaults=True))
    return _remove(session, *_of_scope(session, request, exact=request.exact))


def lift_shown(session: Session, caller: Caller, ids: Collection[int]) -> None:
    """Lift those of these restrictions that are still in force, and no other."""
    lifted = defaultdict(list)
    for each in _remove(session, Restriction.id.in_(ids)):
        lifted[each.mode, each.team and each.team.name, each.user_name, each.batch].append(each.queue)
    for (mode, team, user, batch), queues in lifted.items():
        detail = {"queues": queues, "was": mode, "team": team, "user": user, "batch": batch}
        audit.record(session, caller, "queue resume", {key: value for key, value in detail.items() if value})


def of_scope(session: Session, scope: Scope, *, exact: bool) -> Sequence[Restriction]:
    """What `lift` would lift."""
    return session.scalars(_listed(*_of_scope(session, scope, exact=exact))).all()


def _of_scope(session: Session, scope: Scope, *, exact: bool) -> list[ColumnElement[bool]]:
    values = filters(session, scope)
    same = [getattr(Restriction, name) == value for name, value in values.items()]
    return [Restriction.queue.in_(queues_of(scope)), *(same if exact else within(Restriction, values))]


def _listed(*where: ColumnElement[bool]) -> Select[Restriction]:
    return select(Restriction).where(*where).order_by(Restriction.id).options(joinedload(Restriction.team))


def _remove(session: Session, *where: ColumnElement[bool]) -> Sequence[Restriction]:
    found = session.scalars(_listed(*where).with_for_update(of=Restriction)).all()
    session.execute(delete(Restriction).where(Restriction.id.in_([each.id for each in found])))
    for queue in {each.queue for each in found}:
        wake_after_commit(session, queue)
    return found


def touching(session: Session, scope: Scope) -> Sequence[Restriction]:
    """The restrictions that overlap a scope."""
    stated = {name: value for name, value in filters(session, scope).items() if value is not None}
    return session.scalars(_listed(Restriction.queue.in_(queues_of(scope)), _covers(**stated))).all()
