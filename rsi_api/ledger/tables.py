"""The tables. The schema itself comes from the migrations, and a test holds the two together."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from sqlalchemy import (
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    MetaData,
    Numeric,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from rsi_core import steps
from rsi_core.requests import Submission
from rsi_core.settings import Resolved, Settings
from rsi_core.views import AdoptionEvent, FileHashes, Outcome, Problem, State, StepState

Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
RunId = Annotated[int, mapped_column(ForeignKey("runs.id"))]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]
Ending = Literal["done", "errored", "lost", "released", "cancelled"]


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
        list[str]: JSONB,
        list[FileHashes]: JSONB,
        Problem: JSONB(none_as_null=True),
    }


class Team(Base):
    __tablename__ = "teams"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    # Users see numbers that count within their team, and so say nothing about any other.
    last_run: Mapped[int] = mapped_column(default=0)
    last_adoption: Mapped[int] = mapped_column(default=0)


class TeamRow(Base):
    __abstract__ = True

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))


class Token(TeamRow):
    __tablename__ = "tokens"

    id: Mapped[Id]
    sha: Mapped[str] = mapped_column(unique=True)
    user_name: Mapped[str]
    created_at: Mapped[Now]


class Project(TeamRow):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("team_id", "key"),)

    id: Mapped[Id]
    key: Mapped[str]


class Run(TeamRow):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("team_id", "number"),
        Index(None, "project_id", "id"),
        Index(None, "team_id", "origin", "id"),
        Index("runs_live_idx", "project_id", postgresql_where=text("state <> 'done'")),
    )

    id: Mapped[Id]
    number: Mapped[int]
    project_id: Mapped[ProjectId]
    origin: Mapped[str]
    user_name: Mapped[str]
    kind: Mapped[str]
    domain: Mapped[str]
    fake: Mapped[bool]
    submitted: Mapped[dict[str, Any]]
    in_force: Mapped[dict[str, Any]]
    max_parallel: Mapped[int]
    handoff: Mapped[str | None]
    state: Mapped[State] = mapped_column(default="queued")
    # Waiting for the project's lock.
    in_line: Mapped[bool] = mapped_column(default=False)
    outcome: Mapped[Outcome | None]
    reason: Mapped[Problem | None]
    blamed: Mapped[list[str]] = mapped_column(default=list)
    selected: Mapped[str | None]
    hold: Mapped[str | None]
    usd: Mapped[Decimal] = mapped_column(default=Decimal(0))
    # The part of `usd` that a subscription covers.
    notional_usd: Mapped[Decimal] = mapped_column(default=Decimal(0))
    # Time in which at least one step worked, counted up to `clocked_at`.
    seconds: Mapped[float] = mapped_column(default=0)
    clocked_at: Mapped[Now]
    pruned: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Now]
    ended_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()

    @property
    def submission(self) -> Submission:
        return Submission.model_validate(self.submitted)

    @property
    def resolved(self) -> Resolved:
        return Resolved.model_validate(self.in_force)

    @resolved.setter
    def resolved(self, resolved: Resolved) -> None:
        self.in_force, self.max_parallel = resolved.model_dump(), resolved.settings.max_parallel

    @property
    def settings(self) -> Settings:
        return self.resolved.settings

    @property
    def capped_usd(self) -> Decimal:
        """Notional dollars count only under a cap that someone has set."""
        return self.usd if "maxUsd" in self.in_force["sources"] else self.usd - self.notional_usd


class Step(TeamRow):
    __tablename__ = "steps"
    __table_args__ = (
        UniqueConstraint("run_id", "name"),
        Index("steps_ready_idx", "run_id", "id", postgresql_where=text("state = 'ready'")),
        Index("steps_running_idx", "run_id", postgresql_where=text("state = 'running'")),
    )

    id: Mapped[Id]
    run_id: Mapped[RunId]
    name: Mapped[str]
    kind: Mapped[steps.StepKind]
    queue: Mapped[str]
    # The host that a worker must have to take the step.
    host: Mapped[str | None]
    given: Mapped[dict[str, Any]]
    state: Mapped[StepState] = mapped_column(default="ready")
    # Attempts that errored or were lost. One that was stopped or put back is not among them.
    failures: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[Now]
    recorded: Mapped[dict[str, Any] | None]

    @property
    def spec(self) -> steps.Step:
        return steps.Step.model_validate(self.given)

    @property
    def result(self) -> steps.Result | None:
        return steps.RESULT.validate_python(self.recorded) if self.recorded else None


class Attempt(TeamRow):
    """One try at a step. Its id is the fencing token: only an attempt that has not ended can record anything."""

    __tablename__ = "attempts"
    __table_args__ = (
        Index("attempts_open_idx", "step_id", unique=True, postgresql_where=text("ending IS NULL")),
    )

    id: Mapped[Id]
    run_id: Mapped[RunId] = mapped_column(index=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    worker: Mapped[str]
    started_at: Mapped[Now]
    seen_at: Mapped[Now]
    lease_until: Mapped[datetime]
    ending: Mapped[Ending | None]
    error: Mapped[str | None]

    step: Mapped[Step] = relationship()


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
    notional: Mapped[bool] = mapped_column(default=False)
    in_flight: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Now]


class Connection(Base):
    """A provider, as the workers' hosts name it. It has a row only if its calls are or were limited."""

    __tablename__ = "connections"

    name: Mapped[str] = mapped_column(primary_key=True)
    max_calls: Mapped[int | None]
    resting_until: Mapped[datetime | None]


class Note(TeamRow):
    __tablename__ = "notes"

    id: Mapped[Id]
    run_id: Mapped[RunId] = mapped_column(index=True)
    text: Mapped[str]


class Lock(TeamRow):
    __tablename__ = "locks"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    run_id: Mapped[RunId]
    user_name: Mapped[str]
    since: Mapped[Now]
    # A run that has ended keeps the lock until then, for the adoption that is about to follow.
    kept_until: Mapped[datetime | None]

    run: Mapped[Run] = relationship()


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


class Approval(TeamRow):
    """Append-only."""

    __tablename__ = "approvals"

    id: Mapped[Id]
    review_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), unique=True)
    user_name: Mapped[str]
    files: Mapped[list[FileHashes]]
    created_at: Mapped[Now]


class Event(TeamRow):
    """Append-only."""

    __tablename__ = "adoption_events"
    __table_args__ = (UniqueConstraint("adoption_id", "kind"),)

    id: Mapped[Id]
    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"))
    kind: Mapped[AdoptionEvent]
    created_at: Mapped[Now]


class Adoption(TeamRow):
    """Append-only. A library entry is the adoptions that share a project, a domain and a slug."""

    __tablename__ = "adoptions"
    __table_args__ = (UniqueConstraint("team_id", "number"),)

    id: Mapped[Id]
    number: Mapped[int]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    run_id: Mapped[RunId] = mapped_column(index=True)
    approval_id: Mapped[int] = mapped_column(ForeignKey("approvals.id"), unique=True)
    reverts_id: Mapped[int | None] = mapped_column(ForeignKey("adoptions.id"), index=True)
    label: Mapped[str]
    domain: Mapped[str]
    slug: Mapped[str]
    # Every file's bytes before and after, as JSON.
    changes: Mapped[bytes] = mapped_column(deferred=True)
    # Where it goes: a checkout, or a commit on top of `parent` in a branch of the remote.
    checkout: Mapped[str | None]
    branch: Mapped[str | None]
    parent: Mapped[str | None]
    target: Mapped[str | None]
    created_at: Mapped[Now]

    run: Mapped[Run] = relationship()
    approval: Mapped[Approval] = relationship()
    reverts: Mapped["Adoption | None"] = relationship(remote_side="Adoption.id", back_populates="undoings")
    undoings: Mapped[list["Adoption"]] = relationship(back_populates="reverts")
    events: Mapped[list[Event]] = relationship(order_by=Event.id, lazy="selectin")

    @property
    def entry(self) -> str:
        return f"{self.domain}/{self.slug}"

    @property
    def state(self) -> AdoptionEvent:
        return self.events[-1].kind

    @property
    def delivered(self) -> bool:
        return self.state in ("delivered", "live")

    @property
    def reverted_by(self) -> "Adoption | None":
        return next((undoing for undoing in self.undoings if undoing.delivered), None)

    @property
    def in_effect(self) -> bool:
        return self.delivered and self.reverts_id is None and self.reverted_by is None


class Lesson(TeamRow):
    __tablename__ = "lessons"

    id: Mapped[Id]
    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"), unique=True)
    cue: Mapped[str]
    text: Mapped[str]
    evidence: Mapped[str]
    confidence: Mapped[float]

    adoption: Mapped[Adoption] = relationship()
