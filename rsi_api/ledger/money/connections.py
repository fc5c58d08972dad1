"""Model connections: how many calls each may have at once across the cluster, and when each must rest."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Call, Connection, Run
from rsi_core.wire.administration import ModelLimit


def of_model(model: str) -> str:
    return model.partition("/")[0]


def of_models(*models: str | None) -> list[str]:
    return sorted({of_model(model) for model in models if model and "/" in model})


def set_limit(session: Session, caller: Caller, limit: ModelLimit) -> None:
    row = insert(Connection).values(name=limit.name, max_calls=limit.calls)
    session.execute(row.on_conflict_do_update(index_elements=["name"], set_={"max_calls": limit.calls}))
    audit.record(session, caller, "model limit", limit.model_dump())


def report_fault(session: Session, run: Run, name: str, note: str, rest: timedelta | None) -> None:
    """Note a provider's fault on the run. With `rest`, no worker calls the provider for that long."""
    if rest is not None:
        row = insert(Connection).values(name=name, resting_until=func.clock_timestamp() + rest)
        later = func.greatest(Connection.resting_until, row.excluded.resting_until)
        session.execute(row.on_conflict_do_update(index_elements=["name"], set_={"resting_until": later}))
    steps.note(session, run, note)


def is_free(session: Session, name: str) -> bool:
    """Whether one more call may begin. The answer holds until the transaction ends."""
    resting = Connection.resting_until > func.clock_timestamp()
    limits = select(Connection.max_calls, resting).where(Connection.name == name)
    limited = limits.where(resting | Connection.max_calls.is_not(None))
    if (found := session.execute(limited.with_for_update()).first()) is None:
        return True
    max_calls, is_resting = found
    return not is_resting and in_flight(session, name) < (max_calls or 0)


def in_flight(session: Session, name: str) -> int:
    calls = select(func.count()).where(Call.in_flight, Call.model.startswith(f"{name}/", autoescape=True))
    return session.scalars(calls).one()
