"""One run at a time per project. Change a lock only after locking its project's row."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Select, bindparam, exists, literal_column, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.database import among, clock
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Lock, Project, Run
from rsi_core.errors import Locked

# Spelled out in the SQL, or a prepared statement could not use the index that holds only such runs.
LIVE = Run.state != literal_column("'done'")
IN_LINE = LIVE & Run.in_line
# How many runs in line the reconciler starts in one round, so that its other repairs do not wait long.
_STARTED_AT_ONCE = 100
_OF_PROJECT = select(Lock).where(Lock.project_id == bindparam("project"))


def lock_project(session: Session, team_id: int, key: str) -> Project:
    """Lock a project's row, which is added if the project is new."""
    session.execute(insert(Project).values(team_id=team_id, key=key).on_conflict_do_nothing())
    project = select(Project).filter_by(team_id=team_id, key=key)
    return session.scalars(project.with_for_update(key_share=True)).one()


def lock_run(session: Session, run_id: int) -> Run:
    """Lock a run's row, after its project's, since ending a run can start the next one in line."""
    project_id = select(Run.project_id).where(Run.id == run_id).scalar_subquery()
    session.execute(select(Project.id).where(Project.id == project_id).with_for_update(key_share=True))
    return session.get_one(Run, run_id, with_for_update={"key_share": True}, populate_existing=True)


def lock_runs(session: Session, *where: ColumnElement[bool]) -> Sequence[int]:
    """Lock many runs' rows, after their projects'. Returns the ids of those that still match once they are locked."""
    projects = select(Project.id).where(Project.id.in_(select(Run.project_id).where(*where)))
    locked = session.scalars(projects.order_by(Project.id).with_for_update(key_share=True)).all()
    runs = select(Run.id).where(among(Run.project_id, locked), *where)
    return session.scalars(runs.order_by(Run.id).with_for_update(key_share=True)).all()


def of(session: Session, project_id: int) -> Lock | None:
    return session.scalar(_OF_PROJECT, {"project": project_id})


def needless() -> Select[int]:
    """The ids of runs that have ended and still have their project's lock."""
    return select(Lock.run_id).join(Lock.run).where(Run.state == "done")


def to_take() -> Select[int]:
    """The ids of runs that are in line for a free lock."""
    in_line = select(Run.id).where(IN_LINE, ~exists().where(Lock.project_id == Run.project_id))
    return in_line.limit(_STARTED_AT_ONCE)


def describe(lock: Lock) -> str:
    doing = "adopting from" if lock.run.state == "done" else "with"
    return f"{lock.user_name} has held it since {lock.since:%Y-%m-%d %H:%M:%S} UTC, {doing} run {lock.run.number}"


def require_free(session: Session, run: Run) -> None:
    """A run's own adoption shares its lock."""
    lock = of(session, run.project_id)
    if lock and lock.run_id != run.id:
        raise Locked(
            f"The project is locked: {describe(lock)}.",
            page="Try again once that has ended.",
            terminal=f"Add --queue to wait for it, or follow it with `rsi watch {lock.run.number}`.",
        )


def take(session: Session, run: Run, user: str) -> None:
    require_free(session, run)
    if lock := of(session, run.project_id):
        lock.kept_until = None
    else:
        session.add(Lock(team_id=run.team_id, project_id=run.project_id, run_id=run.id, user_name=user))


def keep(session: Session, run: Run, more: timedelta) -> None:
    """Move the end of a lock that is being kept for the run's adoption."""
    if (lock := of(session, run.project_id)) and lock.run_id == run.id and lock.kept_until:
        lock.kept_until = clock(session) + more


def is_needed(session: Session, lock: Lock) -> bool:
    """Decided from the state of its run alone, so that no crash can leave a project locked."""
    if lock.run.state != "done" or steps.active(session, lock.run, "adopt"):
        return True
    now = clock(session)
    return lock.run.outcome == "pending" and lock.kept_until is not None and lock.kept_until > now
