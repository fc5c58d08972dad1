"""When each attempt of a run worked. Idle time is left out, or a long pause would fill the picture."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Attempt, Ending, Run, Step


@dataclass(frozen=True)
class Span:
    # In seconds of work since the run began.
    start: float
    end: float
    ending: Ending | None
    error: str | None


def spans(session: Session, run: Run) -> dict[str, list[Span]]:
    """By the name of the step."""
    query = (
        select(Step.name, Attempt).join(Attempt.step).where(Attempt.run_id == run.id, Step.queue != "adopt")
    )
    found: dict[str, list[Span]] = defaultdict(list)
    idle = reached = 0.0
    for name, attempt in session.execute(query.order_by(Attempt.started_at)):
        start, end = ((at - run.created_at).total_seconds() for at in (attempt.started_at, attempt.seen_at))
        idle += max(0, start - reached)
        reached = max(reached, start, end)
        found[name].append(Span(start - idle, max(start, end) - idle, attempt.ending, attempt.error))
    return dict(found)
