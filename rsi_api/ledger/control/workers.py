"""The list of workers. Celery's own list is lost on a restart, and misses those that are shutting down."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.tables import Drain, Run, Step, Worker
from rsi_core.errors import NotFound

SILENCE = timedelta(seconds=10)
FORGOTTEN = timedelta(hours=1)


@dataclass(frozen=True)
class Profile:
    # The name outlasts a restart, and several processes may share it.
    name: str
    process: str
    # How many steps of each queue it can run at once.
    slots: dict[str, int]
    hosts: list[str]
    # None if it has every model connection.
    connections: list[str] | None
    sandbox: bool


def report(session: Session, profile: Profile, leaving: bool) -> None:
    values = asdict(profile) | {"leaving": leaving, "seen_at": func.now()}
    session.execute(
        insert(Worker).values(values).on_conflict_do_update(index_elements=["process"], set_=values)
    )


def leave(session: Session, profile: Profile) -> None:
    session.execute(delete(Worker).where(Worker.process == profile.process))


def forget_silent(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.seen_at < func.now() - FORGOTTEN))


def drain(session: Session, caller: Caller, name: str) -> None:
    _require_known(session, name)
    session.execute(insert(Drain).values(worker=name).on_conflict_do_nothing())
    audit.record(session, caller, "worker drain", {"name": name})


def resume(session: Session, caller: Caller, name: str) -> None:
    if not session.scalar(delete(Drain).where(Drain.worker == name).returning(Drain.worker)):
        _require_known(session, name)
    audit.record(session, caller, "worker resume", {"name": name})


def _require_known(session: Session, name: str) -> None:
    if not session.scalar(select(exists().where(Worker.name == name))):
        raise NotFound(f'There is no worker "{name}".', terminal="`rsi admin worker list` shows them.")


def available() -> ColumnElement[bool]:
    """Whether the worker of the enclosing query takes steps."""
    drained = exists().where(Drain.worker == Worker.name)
    return (Worker.seen_at > func.now() - SILENCE) & ~Worker.leaving & ~drained


def any_for(session: Session, run: Run, waiting: Sequence[Step]) -> bool:
    def can_run(step: Step) -> ColumnElement[bool]:
        takes: ColumnElement[bool] = Worker.slots.has_key(step.queue)
        if step.host is None:
            return takes
        needed = [] if step.traits.stub_model else run.connections
        connected = Worker.connections.is_(None) | Worker.connections.contains(needed)
        return takes & Worker.hosts.contains([step.host]) & connected

    kinds = {(step.queue, step.host): step for step in waiting}.values()
    return bool(session.scalar(select(exists().where(available(), or_(*map(can_run, kinds))))))
