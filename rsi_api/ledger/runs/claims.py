"""Choosing the step that a free slot gets. Fairness, priority, quotas and pauses all live here."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Interval,
    ScalarSelect,
    Select,
    bindparam,
    exists,
    false,
    func,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session, aliased
from sqlalchemy.sql.dml import ReturningInsert

from rsi_api.ledger import states
from rsi_api.ledger.control import pauses
from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Attempt, Drain, Run, Step, Team
from rsi_core.runs.registry import STEP_KINDS
from rsi_core.settings.schema import USUAL_WIDTH


@dataclass(frozen=True)
class Claim:
    attempt_id: int
    team: Team
    run: Run
    step: Step


class Overtaken(Exception):
    """Another slot claimed first and changed whose turn it is. Try again, in a new transaction."""


def claim(session: Session, worker: Profile, queues: Collection[str], lease: timedelta) -> Claim | None:
    """The team with the fewest running steps goes first, and among equals the one that has waited longest."""
    turn, best, take = _statements(tuple(queues), tuple(worker.hosts), worker.connections is not None)
    given = {"name": worker.name, "connections": worker.connections}
    if (team := session.scalar(turn, given)) is None:
        return None
    # The counts were read before the team's row was ours, so the second statement asks again whose turn it is.
    if (found := session.execute(best, given | {"team": team.id}).first()) is None:
        raise Overtaken
    run, step = found
    taken = {"team": team.id, "run": run.id, "step": step.id, "process": worker.process, "lease": lease}
    return Claim(session.connection().execute(take, taken).scalar_one(), team, run, step)


@cache
def _statements(
    queues: tuple[str, ...], hosts: tuple[str, ...], some_connections: bool
) -> tuple[Select[Team], Select[Run, Step], ReturningInsert[int]]:
    """Built once, since that takes several times as long as running them."""
    claimable = _claimable(queues, hosts, some_connections).where(Step.team_id == Team.id)
    in_order = claimable.order_by(Step.bulk, Step.run_id, Step.id).limit(1)
    # As EXISTS, this would lose its order and limit, and Postgres might read every waiting step.
    has_work = in_order.with_only_columns(Step.id).correlate(Team).scalar_subquery().is_not(None)
    turn = select(Team).where(has_work, ~exists().where(Drain.worker == bindparam("name")))
    turn = turn.order_by(running(), Team.served_at.nulls_first(), Team.id).limit(1)
    still_its_turn = turn.with_only_columns(Team.id).correlate(None).scalar_subquery() == bindparam("team")
    best = in_order.where(Team.id == bindparam("team"), still_its_turn, _need_not_give_way(claimable))

    now = func.clock_timestamp()
    team, run, step = (bindparam(name, type_=BigInteger) for name in ("team", "run", "step"))
    changes = (
        update(Team).where(Team.id == team).values(served_at=now),
        states.move_all(Run, "running").where(Run.id == run),
        states.move_all(Step, "running").where(Step.id == step),
    )
    until = now + bindparam("lease", type_=Interval)
    attempt = insert(Attempt).values(
        team_id=team, run_id=run, step_id=step, worker=bindparam("process"), seen_at=now, lease_until=until
    )
    return (
        turn.with_for_update(of=Team, key_share=True),
        best.with_for_update(of=[Run, Step], key_share=True),
        attempt.add_cte(*(change.cte() for change in changes)).returning(Attempt.id),
    )


def running() -> ScalarSelect[int]:
    """The slots that the enclosing query's team uses. The queue `adopt` has slots of its own, which do not count."""
    step = aliased(Step)
    counted = select(func.count()).where(
        step.team_id == Team.id, step.state == steps.RUNNING, step.queue != "adopt"
    )
    return counted.correlate(Team).scalar_subquery()


@cache
def has_free_slot() -> ColumnElement[bool]:
    return Team.slots.is_(None) | (running() < Team.slots)


def _siblings() -> ScalarSelect[int]:
    """The running steps of the enclosing query's run."""
    step = aliased(Step)
    counted = select(func.count()).where(step.run_id == Run.id, step.state == steps.RUNNING)
    return counted.correlate(Run).scalar_subquery()


def _need_not_give_way(claimable: Select[Run, Step]) -> ColumnElement[bool]:
    """Beyond the usual width, a run on free slots comes after each of its team's runs that has fewer steps running.

    The team's batches count as one such run. Some step of the team always passes this.
    """
    waiting, step = claimable.where(Team.id == bindparam("team")).correlate(None), aliased(Step)
    fewest = waiting.where(~Step.bulk).with_only_columns(func.min(_siblings())).scalar_subquery()
    next_in_bulk = waiting.where(Step.bulk).order_by(Step.run_id, Step.id).limit(1).with_only_columns(Step.id)
    in_bulk = select(func.count()).where(
        step.team_id == bindparam("team"), step.state == steps.RUNNING, step.bulk
    )
    after_no_batch = next_in_bulk.scalar_subquery().is_(None) | (_siblings() <= in_bulk.scalar_subquery())
    return or_(
        Step.bulk,
        Run.in_force["settings"]["maxParallel"].astext.is_not(None),
        _siblings() < USUAL_WIDTH,
        (_siblings() <= fewest) & after_no_batch,
    )


def _claimable(queues: Collection[str], hosts: Collection[str], some_connections: bool) -> Select[Run, Step]:
    able: ColumnElement[bool] = or_(false(), *(Step.host == host for host in hosts))
    if some_connections:
        stubbed = or_(*(Step.kind == name for name, kind in STEP_KINDS.items() if kind.stub_model))
        able &= Run.connections.contained_by(bindparam("connections", type_=JSONB)) | stubbed
    return (
        select(Run, Step)
        .where(
            Step.run_id == Run.id, Step.state == steps.READY, or_(*(Step.queue == queue for queue in queues))
        )
        .where(Step.not_before <= func.now(), or_(Step.host.is_(None), able), ~pauses.paused())
        .where(_siblings() < Run.max_parallel, or_(Step.queue == "adopt", has_free_slot()))
    )
