"""Schedules, and what became of each of their ticks."""

from datetime import datetime
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, ForeignKeyConstraint, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rsi_api.ledger.tables.access import Token
from rsi_api.ledger.tables.base import Id, Now, TeamRow
from rsi_core.wire.schedules import ScheduleState


class Schedule(TeamRow):
    __tablename__ = "schedules"
    __table_args__ = (
        UniqueConstraint("team_id", "number"),
        CheckConstraint("(state = 'active') = (next_tick IS NOT NULL)", name="schedules_state_check"),
    )

    id: Mapped[Id]
    number: Mapped[int]
    # The token that added or last resumed it. Its batches have the rights that this token has at each tick.
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    cron: Mapped[str]
    timezone: Mapped[str]
    # A `NewBatch` without its members, which are many and which only a tick reads.
    batch: Mapped[dict[str, Any]]
    members: Mapped[list[dict[str, Any]]] = mapped_column(deferred=True)
    state: Mapped[ScheduleState]
    next_tick: Mapped[datetime | None] = mapped_column(index=True)
    created_at: Mapped[Now]

    token: Mapped[Token] = relationship()


class Tick(TeamRow):
    """Its key lets no tick start a second batch."""

    __tablename__ = "ticks"
    __table_args__ = (
        UniqueConstraint("team_id", "batch"),
        ForeignKeyConstraint(["team_id", "batch"], ["batches.team_id", "batches.number"]),
        CheckConstraint("(batch IS NULL) <> (skipped IS NULL)", name="ticks_fate_check"),
        Index("ticks_open_idx", "schedule_id", postgresql_where=text("open")),
    )

    schedule_id: Mapped[int] = mapped_column(ForeignKey("schedules.id"), primary_key=True)
    due: Mapped[datetime] = mapped_column(primary_key=True)
    # The batch that it started, or else why it started none.
    batch: Mapped[int | None]
    skipped: Mapped[str | None]
    # Its batch has yet to end and to be compared with the one before. Resuming one of its runs opens it again.
    open: Mapped[bool]
    worse_than: Mapped[int | None]

    schedule: Mapped[Schedule] = relationship()
