"""Calls to models, and their limits."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from rsi_api.ledger.tables.base import Base, Id, Now, RunId, TeamRow


class Call(TeamRow):
    """One call to a model. While it is in flight, its figures are the worst case that is reserved for it."""

    __tablename__ = "calls"
    __table_args__ = (Index("calls_in_flight_idx", "run_id", postgresql_where=text("in_flight")),)

    id: Mapped[Id]
    run_id: Mapped[RunId] = mapped_column(index=True)
    attempt_id: Mapped[int] = mapped_column(ForeignKey("attempts.id"), index=True)
    model: Mapped[str]
    input: Mapped[int]
    output: Mapped[int]
    cache_read: Mapped[int]
    cache_write: Mapped[int]
    usd: Mapped[Decimal]
    estimated: Mapped[bool]
    # How much more than an estimated `usd` the provider may have billed. No cap counts it.
    # While the call is in flight, it is the part of `usd` that would be uncertain if its worker died now.
    uncertain_usd: Mapped[Decimal] = mapped_column(server_default="0")
    notional: Mapped[bool] = mapped_column(default=False)
    in_flight: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Now] = mapped_column(index=True)


class Connection(Base):
    """A provider, as the workers' hosts name it. A provider has a row only if its calls are or were limited."""

    __tablename__ = "connections"

    name: Mapped[str] = mapped_column(primary_key=True)
    max_calls: Mapped[int | None]
    resting_until: Mapped[datetime | None]


class Cluster(Base):
    """Its one row holds what admins set for the whole cluster."""

    __tablename__ = "cluster"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    daily_usd: Mapped[float | None]


class DailySpend(Base):
    """The sum of a team's calls, by the day on which they were settled, so that no cap has to add them up."""

    __tablename__ = "daily_spend"

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True, index=True)
    usd: Mapped[Decimal]


class Alert(Base):
    __tablename__ = "alerts"

    key: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[dict[str, Any]]
    created_at: Mapped[Now]
    # None once the webhook has taken it.
    due_at: Mapped[datetime | None]
