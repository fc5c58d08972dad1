"""Model connections: how many calls each may have at once across the cluster, and when each must rest."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Call, Connection


def of_model(model: str) -> str:
    return model.partition("/")[0]


def of_models(*models: str | None) -> list[str]:
    return sorted({of_model(model) for model in models if model and "/" in model})


def limit(session: Session, name: str, calls: int | None) -> None:
    row = insert(Connection).values(name=name, max_calls=calls)
    session.execute(row.on_conflict_do_update(index_elements=["name"], set_={"max_calls": calls}))


def rest(session: Session, name: str, pause: timedelta) -> None:
    """After a 429, no worker calls the provider for a while."""
    row = insert(Connection).values(name=name, resting_until=func.clock_timestamp() + pause)
    later = func.greatest(Connection.resting_until, row.excluded.resting_until)
    session.execute(row.on_conflict_do_update(index_elements=["name"], set_={"resting_until": later}))


def is_free(session: Session, name: str) -> bool:
    """Whether one more call may begin. The answer holds until the transaction ends."""
    resting = Connection.resting_until > func.clock_timestamp()
    limits = select(Connection.max_calls, resting).where(Connection.name == name)
    found = session.execute(
        limits.where(resting | Connection.max_calls.is_not(None)).with_for_update()
    ).first()
    return found is None or (not found[1] and in_flight(session, name) < (found[0] or 0))


def in_flight(session: Session, name: str) -> int:
    calls = select(func.count()).where(Call.in_flight, Call.model.startswith(f"{name}/", autoescape=True))
    return session.scalars(calls).one()
