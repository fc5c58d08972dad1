"""The types and the conventions that all tables share."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

from sqlalchemy import BigInteger, DateTime, Double, ForeignKey, LargeBinary, MetaData, Numeric, Text, func
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from rsi_core.settings.requirement import Requirement
from rsi_core.wire.views import FileHashes, LeftOut, Problem

Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
# Identifies a row in an export, and so across clusters.
Uid = Annotated[UUID, mapped_column(server_default=func.gen_random_uuid())]
RunId = Annotated[int, mapped_column(ForeignKey("runs.id"))]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,
        float: Double,
        str: Text,
        Literal: Text,
        bytes: LargeBinary,
        datetime: DateTime(timezone=True),
        Decimal: Numeric(18, 9),
        dict[str, Any]: JSONB(none_as_null=True),
        list[dict[str, Any]]: JSONB,
        list[str]: JSONB(none_as_null=True),
        dict[str, int]: JSONB,
        list[FileHashes]: JSONB,
        list[LeftOut]: JSONB,
        Problem: JSONB(none_as_null=True),
    }


class Team(Base):
    __tablename__ = "teams"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    # Users see numbers that count within their team, and so say nothing about any other.
    last_run: Mapped[int] = mapped_column(default=0)
    last_adoption: Mapped[int] = mapped_column(default=0)
    last_batch: Mapped[int] = mapped_column(default=0)
    # When it last got a slot.
    served_at: Mapped[datetime | None]
    slots: Mapped[int | None]
    monthly_usd: Mapped[float | None]
    storage_mb: Mapped[int | None]
    models: Mapped[list[str]] = mapped_column(default=["*"])
    git_hosts: Mapped[list[str]] = mapped_column(default=[])
    # Patterns for the remotes that the team trusts.
    trusted_repos: Mapped[list[str]] = mapped_column(default=[], server_default="[]")
    # Whether an approver must be someone other than the submitter.
    second_person: Mapped[bool] = mapped_column(default=False)
    # Whether a change must have won a trial.
    require_better: Mapped[bool] = mapped_column(default=False)
    # What else a trial must have shown of it.
    require_trial: Mapped[Requirement | None]


class TeamRow(Base):
    __abstract__ = True

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
