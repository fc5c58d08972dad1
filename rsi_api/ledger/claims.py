"""Choosing the step that a free slot gets. Fairness, priority, quotas and pauses all live here."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, ScalarSelect, Select, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from rsi_api.ledger import attempts, holds, teams
from rsi_api.ledger.tables import Attempt, Drain, Run, Step, Team
from rsi_api.ledger.workers import Profile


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
    claimable = _claimable(worker, queues)
    turn = select(Team.id).where(claimable.where(Step.team_id == Team.id).exists())
    turn = turn.where(~exists().where(Drain.worker == worker.name))
    turn = turn.order_by(running(), Team.served_at.nulls_first(), Team.id).limit(1)
    if (team_id := session.scalar(turn)) is None:
        return None
    team = teams.lock(session, team_id)
    # The counts were read before the rows were ours, so each question is asked again.
    best = claimable.where(Step.team_id == Team.id, Team.id == team_id).order_by(
        Step.bulk, Step.run_id, Step.id
    )
    best = best.limit(1).execution_options(populate_existing=True)
    found = session.scalar(turn) == team_id and session.scalar(best.with_for_update(of=Run, key_share=True))
    if not found or not (row := session.execute(best.where(Run.id == found.id)).first()):
        raise Overtaken

    run, step = row
    step.state, team.served_at = "running", func.clock_timestamp()
    if run.state == "queued":
        run.state = "running"
    attempt = Attempt(team_id=team_id, run_id=run.id, step_id=step.id, worker=worker.process)
    attempts.extend(attempt, lease)
    session.add(attempt)
    session.flush()
    return Claim(attempt.id, team, run, step)


def running() -> ScalarSelect[int]:
    """The slots that the enclosing query's team holds. Adoption has slots of its own, and counts for none."""
    held = aliased(Step)
    steps = select(func.count()).where(
        held.team_id == Team.id, held.state == "running", held.queue != "adopt"
    )
    return steps.correlate(Team).scalar_subquery()


def has_free_slot() -> ColumnElement[bool]:
    return Team.slots.is_(None) | (running() < Team.slots)


def _claimable(worker: Profile, queues: Collection[str]) -> Select[Run, Step]:
    sibling = aliased(Step)
    siblings = select(func.count()).where(sibling.run_id == Run.id, sibling.state == "running").correlate(Run)
    able: ColumnElement[bool] = Step.host.in_(worker.hosts)
    if worker.connections is not None:
        able &= Run.connections.contained_by(worker.connections)
    return (
        select(Run, Step)
        .where(Step.run_id == Run.id, Step.state == "ready", Step.queue.in_(queues))
        .where(Step.not_before <= func.now(), or_(Step.host.is_(None), able), ~holds.paused())
        .where(siblings.scalar_subquery() < Run.max_parallel, or_(Step.queue == "adopt", has_free_slot()))
    )
