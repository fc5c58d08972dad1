"""The workers, and what the drain of one would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.control import workers
from rsi_api.ledger.tables import Attempt, Drain, Worker
from rsi_api.views.lists import PAGE, Page
from rsi_core.runs.steps import QUEUES
from rsi_core.wire.administration import WorkerView


@dataclass(frozen=True)
class Headcount:
    working: int
    total: int


def worker_views(session: Session, names: Sequence[str] | None = None) -> list[WorkerView]:
    busy = Counter(session.scalars(select(Attempt.worker).where(Attempt.ending.is_(None))))
    listed = select(Worker, func.now(), exists().where(Drain.worker == Worker.name))
    listed = listed if names is None else listed.where(Worker.name.in_(names))
    views = []
    for worker, now, drained in session.execute(listed.order_by(Worker.name, Worker.process)):
        silence = now - worker.seen_at
        view = WorkerView(
            name=worker.name,
            process=worker.process,
            state="working",
            queues=sorted(worker.slots),
            slots=next(
                (n for queue, n in worker.slots.items() if queue != "adopt"), worker.slots.get("adopt", 0)
            ),
            running=busy[worker.process],
            sandbox=worker.sandbox,
            seen_seconds_ago=round(max(0, silence.total_seconds()), 1),
        )
        if silence > workers.SILENCE or worker.leaving:
            view["state"] = "silent" if silence > workers.SILENCE else "leaving"
        elif drained:
            view["state"] = "draining" if view["running"] else "drained"
        views.append(view)
    return views


def page(session: Session, after: str) -> Page[WorkerView]:
    """A drain goes by name, so the processes that share one stay on one page."""
    later = select(Worker.name).where(Worker.name > after).distinct().order_by(Worker.name)
    names = session.scalars(later.limit(PAGE + 1)).all()
    onward = names[PAGE - 1] if len(names) > PAGE else None
    return Page(worker_views(session, names[:PAGE]), onward)


def headcount(session: Session) -> Headcount:
    counts = select(func.count().filter(workers.available()), func.count()).select_from(Worker)
    return Headcount(*session.execute(counts).one())


def served_only_by(session: Session, name: str) -> list[str]:
    """The queues that no worker would take if those of this name were drained."""
    takers = select(func.bool_and(Worker.name == name)).where(workers.available())
    return [queue for queue in QUEUES if session.scalar(takers.where(Worker.slots.has_key(queue)))]
