"""Pruning the evidence of old runs."""

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Artifact, Lock, Run
from rsi_core.runs.registry import kinds_where


def prune(session: Session, latest: Run) -> None:
    """Keep the evidence of the project's newest `keepRuns` decided runs. The ledger and the library stay."""
    decided = select(Run.id).where(
        Run.project_id == latest.project_id, Run.outcome != "pending", Run.state == "done", ~Run.pruned
    )
    group = latest.traits.retention
    decided = decided.where(Run.kind.in_(kinds_where(lambda traits: group and traits.retention == group)))
    newest = decided.where(Run.kind.in_(kinds_where(lambda traits: traits.listed)))
    newest = newest.order_by(Run.id.desc()).limit(latest.settings.keep_runs)
    idle = ~steps.any_active() & ~exists().where(Lock.run_id == Run.id)
    old = decided.where(Run.id.not_in(newest.correlate(None)), Run.id != latest.id, idle)
    if ids := session.scalars(old.with_for_update(key_share=True, skip_locked=True)).all():
        session.execute(delete(Artifact).where(Artifact.run_id.in_(ids), ~Artifact.keep))
        session.execute(update(Run).where(Run.id.in_(ids)).values(pruned=True))
