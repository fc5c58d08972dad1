"""Content-addressed storage."""

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index
from sqlalchemy.orm import Mapped, mapped_column

from rsi_api.ledger.tables.base import Base, Now, RunId, TeamRow


class Blob(Base):
    __tablename__ = "blobs"

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    wanted_at: Mapped[Now]


class Chunk(Base):
    """A compressed piece of a blob, so that no process has to hold a whole snapshot in memory."""

    __tablename__ = "chunks"
    __table_args__ = (
        ForeignKeyConstraint(["team_id", "sha"], ["blobs.team_id", "blobs.sha"], ondelete="CASCADE"),
    )

    team_id: Mapped[int] = mapped_column(primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Artifact(TeamRow):
    """A run's name for a blob."""

    __tablename__ = "artifacts"
    __table_args__ = (
        ForeignKeyConstraint(["team_id", "sha"], ["blobs.team_id", "blobs.sha"]),
        Index(None, "team_id", "sha"),
    )

    run_id: Mapped[RunId] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    sha: Mapped[str]
    # Part of the library, and so never pruned.
    keep: Mapped[bool]
