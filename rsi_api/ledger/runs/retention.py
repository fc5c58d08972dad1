"""Pruning the evidence of old runs."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import Numeric, Select, bindparam, case, delete, exists, func, select, update
from sqlalchemy.orm import Session

from rsi_api.ledger.database import among
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Artifact, Lock, Run
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.submission import Traits


def prune(session: Session, run_ids: Sequence[int]) -> None:
    """In these runs' projects, keep the evidence of the newest `keepRuns` decided runs. The ledger and library stay."""
    surplus = _surplus(tuple((name, kind.traits) for name, kind in RUN_KINDS.items()))
    if ids := session.scalars(surplus, {"runs": list(run_ids)}).all():
        session.execute(delete(Artifact).where(among(Artifact.run_id, ids), ~Artifact.keep))
        session.execute(update(Run).where(among(Run.id, ids)).values(pruned=True))


@cache
def _surplus(kinds: tuple[tuple[str, Traits], ...]) -> Select[int]:
    """Built once, since that takes longer than running it."""
    group = case({name: traits.retention for name, traits in kinds if traits.retention}, value=Run.kind)
    listed = Run.kind.in_([name for name, traits in kinds if traits.listed])
    # A remote's own keepRuns is known only once it has been fetched.
    fetched = exists().where(Artifact.run_id == Run.id, Artifact.name == "snapshot")
    known = (Run.submitted["source"]["type"].astext == "checkout") | fetched
    keep = func.min(Run.in_force["settings"]["keepRuns"].astext.cast(Numeric))
    limits = select(
        Run.project_id, group.label("kinds"), keep.label("keep"), func.max(Run.id).label("latest")
    )
    limits = limits.where(among(Run.id, bindparam("runs")), listed, known)
    limit = limits.group_by(Run.project_id, group).subquery()

    # Unlisted runs are pruned whatever their rank. The newest of the given runs never is.
    decided = (Run.outcome != "pending") & ~Run.pruned
    rank = func.row_number().over(partition_by=(Run.project_id, group, listed), order_by=Run.id.desc())
    ranking = select(Run.id, ((~listed | (rank > limit.c.keep)) & (Run.id != limit.c.latest)).label("old"))
    ranking = ranking.join(limit, (limit.c.project_id == Run.project_id) & (limit.c.kinds == group))
    ranked = ranking.where(decided).subquery()
    idle = ~steps.any_active() & ~exists().where(Lock.run_id == Run.id)
    old = select(Run.id).where(Run.id.in_(select(ranked.c.id).where(ranked.c.old)), decided, idle)
    return old.with_for_update(key_share=True, skip_locked=True)
