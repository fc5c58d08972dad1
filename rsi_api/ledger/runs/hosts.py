"""What the ledger knows that helps to choose a project's host."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Run, Worker
from rsi_core.harness.layout import HostName
from rsi_core.runs.registry import kinds_where
from rsi_core.wire.views import UNFINISHED


def of_first_run(session: Session, project_id: int) -> HostName | None:
    """A fake run does not count, nor does a check or a lint, or a run that ended before it had called a model."""
    listed = Run.kind.in_(kinds_where(lambda traits: traits.listed and not traits.lints))
    worked = Run.outcome.not_in(UNFINISHED) | (Run.usd > 0)
    query = select(Run.host).where(Run.project_id == project_id, listed, worked, ~Run.fake)
    return session.scalar(query.order_by(Run.id).limit(1))


def served(session: Session) -> list[HostName]:
    """Workers that are drained or briefly away count too, so that no project changes its host meanwhile."""
    return sorted({host for hosts in session.scalars(select(Worker.hosts)) for host in hosts})
