"""Content-addressed storage."""

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index, LargeBinary, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from rsi_api.ledger.tables.base import Base, Id, Now, RunId, TeamRow


class Blob(Base):
    """Its content is in its own chunks, or else in the pieces below its root."""

    __tablename__ = "blobs"
    __table_args__ = (
        ForeignKeyConstraint(["team_id", "root"], ["pieces.team_id", "pieces.digest"]),
        Index(None, "team_id", "root", postgresql_where=text("root IS NOT NULL")),
    )

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    # The bytes that were sent for it.
    size: Mapped[int]
    wanted_at: Mapped[Now]
    root: Mapped[bytes | None]


class Piece(Base):
    """Compressed content, or a list of other pieces. Any of its team's blobs may share it."""

    __tablename__ = "pieces"
    __table_args__ = (
        # It finds a piece's parents. A table of links would take more room than a small change does.
        Index(
            None,
            "children",
            postgresql_using="gin",
            postgresql_with={"fastupdate": "off"},
            postgresql_where=text("children IS NOT NULL"),
        ),
    )

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True)
    data: Mapped[bytes | None]
    children: Mapped[list[bytes] | None] = mapped_column(ARRAY(LargeBinary))


class StorageChange(TeamRow):
    """Bytes that were stored or freed. Their sum is the team's use, and no writer waits for a counter's row."""

    __tablename__ = "storage_changes"
    __table_args__ = (Index(None, "team_id"),)

    id: Mapped[Id]
    size: Mapped[int]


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
