"""Workers, and admins' pauses and drains."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rsi_api.ledger.tables.base import Base, Id, Now, Team

RestrictionMode = Literal["paused", "draining"]


class Restriction(Base):
    """A pause or a drain of one queue. The columns that are set narrow it."""

    __tablename__ = "holds"

    id: Mapped[Id]
    queue: Mapped[str]
    mode: Mapped[RestrictionMode]
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"))
    user_name: Mapped[str | None]
    batch: Mapped[int | None]
    placed_by: Mapped[str]
    since: Mapped[Now]
    # What stops have ended under this pause. A stop of several queues counts on the first one's row.
    killed_steps: Mapped[int] = mapped_column(default=0, server_default="0")
    aborted_runs: Mapped[int] = mapped_column(default=0, server_default="0")

    team: Mapped[Team | None] = relationship()


class Worker(Base):
    __tablename__ = "workers"

    process: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    slots: Mapped[dict[str, int]]
    hosts: Mapped[list[str]]
    connections: Mapped[list[str] | None]
    sandbox: Mapped[bool]
    leaving: Mapped[bool]
    seen_at: Mapped[datetime]


class Drain(Base):
    __tablename__ = "drains"

    worker: Mapped[str] = mapped_column(primary_key=True)
