"""Why steps that are ready do not run."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.control import pauses, workers
from rsi_api.ledger.runs import claims
from rsi_api.ledger.tables import Run, Step, Team
from rsi_core.text import count


def why_waiting(session: Session, run: Run, ready: Sequence[Step]) -> str | None:
    """None if the steps only wait for their turn."""
    if not ready:
        return None
    queues = sorted({step.queue for step in ready})
    if pause := pauses.on(session, run, "paused", queues):
        return f"waiting because the {pause.queue} queue is paused: {pauses.describe(pause)}"
    full = select(Team.slots).where(Team.id == run.team_id, ~claims.has_free_slot())
    if queues != ["adopt"] and (slots := session.scalar(full)) is not None:
        return f"waiting for the team's quota of {count(slots, 'slot')}"
    if not workers.any_for(session, run, ready):
        connections = [] if ready[0].traits.stub_model else run.connections
        needs = [ready[0].host, *connections] if ready[0].host else []
        with_what = f" with {' and '.join(map(str, needs))}" if needs else ""
        return f"waiting because no worker{with_what} takes the {' or '.join(queues)} queue"
    return None
