"""Approvals, adoptions and lessons."""

from sqlalchemy import (
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rsi_api.ledger.tables.base import Id, Now, ProjectId, RunId, TeamRow
from rsi_api.ledger.tables.work import Run
from rsi_core.views import AdoptionEvent, FileHashes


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
