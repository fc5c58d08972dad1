"""The queues, their pauses and drains, and what a drain still waits for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import Session

from rsi_api.ledger.control import pauses, workers
from rsi_api.ledger.runs import locks, steps
from rsi_api.ledger.tables import Restriction, Run, Step, Worker
from rsi_api.views.cluster import stamp
from rsi_api.views.waiting import why_waiting
from rsi_core.runs.holds import DRAINED_TOGETHER
from rsi_core.runs.steps import QUEUES
from rsi_core.wire.administration import HoldGroup, HoldView, QueuesView, QueueView, Remaining, Scope


def queues_view(session: Session, scope: Scope) -> QueuesView:
    names, inside = pauses.queues_of(scope), pauses.within(Run, pauses.filters(session, scope))
    ready = Step.state == "ready"
    waited = func.extract("epoch", func.now() - func.min(Step.not_before).filter(ready))
    figures = select(Step.queue, func.count().filter(ready), func.count().filter(~ready), waited)
    figures = figures.join(Run, Run.id == Step.run_id).where(steps.ACTIVE, *inside).group_by(Step.queue)
    by_queue = {row[0]: row[1:] for row in session.execute(figures)}
    offered = session.scalars(select(Worker.slots).where(workers.available())).all()

    def view(queue: str) -> QueueView:
        depth, running, oldest = by_queue.get(queue, (0, 0, None))
        slots = [each[queue] for each in offered if queue in each]
        wait = None if oldest is None else round(max(0, float(oldest)), 1)
        return QueueView(
            queue=queue,
            depth=depth,
            running=running,
            oldest_wait_seconds=wait,
            workers=len(slots),
            slots=sum(slots),
        )

    touching, remaining = pauses.touching(session, scope), _remaining(session, names, inside)
    groups = hold_groups(touching)
    for group, rows in zip(groups, _grouped(touching), strict=True):
        if group["mode"] == "draining":
            drained = QUEUES if set(DRAINED_TOGETHER) <= set(group["queues"]) else group["queues"]
            group["remaining"] = _remaining(session, drained, pauses.within(Run, pauses.scope_of(rows[0])))
    return QueuesView(
        queues=[view(queue) for queue in names],
        holds=[_hold_view(restriction) for restriction in touching],
        hold_groups=groups,
        live_runs=remaining["live_runs"],
        remaining=remaining,
    )


def _remaining(session: Session, queues: Collection[str], inside: Sequence[ColumnElement[bool]]) -> Remaining:
    # A run between two steps of a queue has none in it, but will need it again.
    live = locks.LIVE & or_(*map(pauses.will_need, queues))
    ready, queued = Step.state == steps.READY, Step.queue.in_(list(queues))
    active = select(Run, Step).where(Step.run_id == Run.id, steps.ACTIVE, *inside)
    counts = active.where(queued).with_only_columns(func.count().filter(ready), func.count().filter(~ready))
    depth, running = session.execute(counts).one()
    # One waiting step of each queue is asked for its reason, a paused one if there is any.
    paused = pauses.paused()
    asked = active.add_columns(paused).where(ready, queued | live).ext(distinct_on(Step.queue))
    found = session.execute(asked.order_by(Step.queue, paused.desc(), Step.id)).all()
    reasons = (
        why_waiting(session, run, [step]) for run, step, _ in sorted(found, key=lambda row: not row[2])
    )
    return Remaining(
        live_runs=session.scalars(select(func.count()).where(live, *inside)).one(),
        running=running,
        depth=depth,
        waiting=next(filter(None, reasons), None),
    )


def _hold_view(restriction: Restriction) -> HoldView:
    return HoldView(
        queue=restriction.queue,
        mode=restriction.mode,
        team=restriction.team.name if restriction.team else None,
        user=restriction.user_name,
        batch=None if restriction.batch is None else f"b{restriction.batch}",
        by=restriction.placed_by,
        since=stamp(restriction.since),
    )


def _grouped(restrictions: Iterable[Restriction]) -> list[list[Restriction]]:
    groups = defaultdict(list)
    for each in restrictions:
        groups[each.mode, *pauses.scope_of(each).values()].append(each)
    return list(groups.values())


def hold_groups(restrictions: Iterable[Restriction]) -> list[HoldGroup]:
    def group(rows: list[Restriction]) -> HoldGroup:
        first, ids = _hold_view(rows[0]), {row.queue: row.id for row in rows}
        return HoldGroup(
            mode=first["mode"],
            queues={queue: str(ids[queue]) for queue in QUEUES if queue in ids},
            team=first["team"],
            user=first["user"],
            batch=first["batch"],
            by=list(dict.fromkeys(row.placed_by for row in rows)),
            since=first["since"],
            killed_steps=sum(row.killed_steps for row in rows),
            aborted_runs=sum(row.aborted_runs for row in rows),
            remaining=None,
        )

    return [group(rows) for rows in _grouped(restrictions)]
