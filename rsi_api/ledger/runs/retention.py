"""Pruning the evidence of old runs."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import ColumnElement, Numeric, Select, bindparam, case, delete, exists, func, select, update
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import Database, among
from rsi_api.ledger.runs import steps
from rsi_api.ledger.storage import sweeping
from rsi_api.ledger.tables import Artifact, Lock, Run
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.submission import Traits

_DECIDED = (Run.outcome != "pending") & ~Run.pruned
# How many transactions `free` gives to sweeping. The reconciler does the rest.
_SWEEPS = 50
Kinds = tuple[tuple[str, Traits], ...]


def prune(session: Session, run_ids: Sequence[int]) -> None:
    """In these runs' projects, keep the evidence of the newest `keepRuns` decided runs. The ledger and library stay."""
    _drop(session, session.scalars(_surplus(_kinds()), {"runs": list(run_ids)}).all())


def free(database: Database, caller: Caller, keep: int) -> int:
    """Prune all the team's projects as if `keepRuns` were `keep`, and sweep. Returns how many runs were pruned."""
    with database.transaction() as session:
        group, listed = _groups(_kinds())
        ranking = select(Run.id, _is_beyond(keep, group, listed).label("old"))
        ids = session.scalars(_idle(ranking.where(Run.team_id == caller.team_id, group.is_not(None)))).all()
        _drop(session, ids)
        audit.record(session, caller, "storage free", {"keep_runs": keep, "pruned_runs": len(ids)})
    for _ in range(_SWEEPS):
        with database.transaction() as session:
            if not sweeping.sweep(session, caller.team_id):
                break
    return len(ids)


def _drop(session: Session, ids: Sequence[int]) -> None:
    if ids:
        session.execute(delete(Artifact).where(among(Artifact.run_id, ids), ~Artifact.keep))
        session.execute(update(Run).where(among(Run.id, ids)).values(pruned=True))


def _kinds() -> Kinds:
    return tuple((name, kind.traits) for name, kind in RUN_KINDS.items())


def _groups(kinds: Kinds) -> tuple[ColumnElement[str], ColumnElement[bool]]:
    """The group that a run is counted in, and whether it is listed."""
    group = case({name: traits.retention for name, traits in kinds if traits.retention}, value=Run.kind)
    return group, Run.kind.in_([name for name, traits in kinds if traits.listed])


def _is_beyond(
    keep: int | ColumnElement[int], group: ColumnElement[str], listed: ColumnElement[bool]
) -> ColumnElement[bool]:
    """Unlisted runs are pruned whatever their rank."""
    rank = func.row_number().over(partition_by=(Run.project_id, group, listed), order_by=Run.id.desc())
    return ~listed | (rank > keep)


@cache
def _surplus(kinds: Kinds) -> Select[int]:
    """Built once, since that takes longer than running it."""
    group, listed = _groups(kinds)
    # A remote's own keepRuns is known only once it has been fetched.
    fetched = exists().where(Artifact.run_id == Run.id, Artifact.name == "surface")
    known = (Run.submitted["source"]["type"].astext == "checkout") | fetched
    keep = func.min(Run.in_force["settings"]["keepRuns"].astext.cast(Numeric))
    limits = select(
        Run.project_id, group.label("kinds"), keep.label("keep"), func.max(Run.id).label("latest")
    )
    limits = limits.where(among(Run.id, bindparam("runs")), listed, known)
    limit = limits.group_by(Run.project_id, group).subquery()

    # The newest of the given runs is never pruned.
    ranking = select(
        Run.id, (_is_beyond(limit.c.keep, group, listed) & (Run.id != limit.c.latest)).label("old")
    )
    return _idle(ranking.join(limit, (limit.c.project_id == Run.project_id) & (limit.c.kinds == group)))


def _idle(ranking: Select[int, bool]) -> Select[int]:
    """Lock those decided runs that the ranking calls old, and that nothing is working on."""
    ranked = ranking.where(_DECIDED).subquery()
    idle = ~steps.any_active() & ~exists().where(Lock.run_id == Run.id)
    old = select(Run.id).where(Run.id.in_(select(ranked.c.id).where(ranked.c.old)), _DECIDED, idle)
    return old.with_for_update(key_share=True, skip_locked=True)
