"""Candidates, approvals, adoptions, and what was learned of them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rsi_api.ledger.tables.base import Id, Now, ProjectId, RunId, TeamRow, Uid
from rsi_api.ledger.tables.work import Run, Step
from rsi_core.harness.layout import Component
from rsi_core.runs.steps import TrialStep
from rsi_core.trials.betting import Verdict
from rsi_core.wire.views import GIVEN_UP, AdoptionEvent, Effect, FileHashes, ForgeState, Standing


class Candidate(TeamRow):
    """`rsi_core.runs.candidates.Candidate` describes the columns that have no comment here."""

    __tablename__ = "candidates"
    __table_args__ = (UniqueConstraint("run_id", "label"),)

    id: Mapped[Id]
    run_id: Mapped[RunId]
    # The step that offered it. An imported candidate has none.
    step_id: Mapped[int | None] = mapped_column(ForeignKey("steps.id"))
    label: Mapped[str]
    # False if it cannot be adopted: a later one has replaced it, or it was imported.
    offered: Mapped[bool]
    # The component of each file that it changes. The bytes are the artifact `LABEL.changes`, until that is pruned.
    edits: Mapped[dict[str, Any]] = mapped_column(default=dict)
    title: Mapped[str | None]
    notes: Mapped[str] = mapped_column(default="")
    component: Mapped[Component | None]
    aim: Mapped[dict[str, Any] | None]
    lesson: Mapped[dict[str, Any] | None]
    warning: Mapped[str | None]
    held: Mapped[str | None]
    standalone: Mapped[bool] = mapped_column(default=False)
    automatic: Mapped[bool] = mapped_column(default=False)
    probed: Mapped[bool] = mapped_column(default=False)
    carries_lessons: Mapped[bool] = mapped_column(default=False)


class Approval(TeamRow):
    """Append-only."""

    __tablename__ = "approvals"

    id: Mapped[Id]
    review_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), unique=True)
    user_name: Mapped[str]
    files: Mapped[list[FileHashes]]
    # Given by auto mode, in the name of the user whose session had ended.
    auto: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Now]


class Event(TeamRow):
    """Append-only."""

    __tablename__ = "adoption_events"
    __table_args__ = (UniqueConstraint("adoption_id", "kind"),)

    id: Mapped[Id]
    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"))
    kind: Mapped[AdoptionEvent]
    # For a push that was `delivered`: where the remote said that a pull request can be opened.
    link: Mapped[str | None]
    created_at: Mapped[Now]


class Delivery(TeamRow):
    """A command has begun to write an adoption into its checkout."""

    __tablename__ = "deliveries"

    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"), primary_key=True)
    found: Mapped[dict[str, Any]]
    created_at: Mapped[Now]


class Outcome(TeamRow):
    """What one later session says about an adoption."""

    __tablename__ = "outcomes"
    __table_args__ = (Index(None, "team_id", "effect"),)

    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"), primary_key=True)
    session: Mapped[str] = mapped_column(primary_key=True)
    started: Mapped[datetime]
    effect: Mapped[Effect]
    imported: Mapped[bool] = mapped_column(default=False)


class PushedBranch(TeamRow):
    """What has become of the branch that an adoption pushed, and of its pull request."""

    __tablename__ = "pushed_branches"

    adoption_id: Mapped[int] = mapped_column(ForeignKey("adoptions.id"), primary_key=True)
    # It has not done its work, and nothing waits to: its pull request was closed, or the branch was deleted.
    dropped: Mapped[bool] = mapped_column(default=False, server_default="false")
    # None unless someone has asked for a pull request.
    pr_state: Mapped[Literal["opening", ForgeState] | None]
    pr_number: Mapped[int | None]
    pr_url: Mapped[str | None]
    # Why the last request to the forge failed.
    problem: Mapped[str | None]
    # The forge's host, and the end of the rate limit that the last look met there.
    forge: Mapped[str | None]
    resting_until: Mapped[datetime | None] = mapped_column(index=True)
    # The last news, the last look that nobody asked for, and the next one.
    changed_at: Mapped[Now]
    looked_at: Mapped[datetime | None] = mapped_column(index=True)
    due_at: Mapped[datetime | None] = mapped_column(index=True)

    adoption: Mapped["Adoption"] = relationship(back_populates="pushed")


class Adoption(TeamRow):
    """Append-only. A library entry is the adoptions that share a project, a domain and a slug.

    A trigger refuses a second adoption of a run, or a second revert, while the first one stands.
    """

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
    # The hashes of the whole surface.
    surface_before: Mapped[str]
    surface_after: Mapped[str]
    # The friction that it is meant to end, with the sessions that showed it.
    aim: Mapped[dict[str, Any] | None]
    # Where it goes: a checkout, or a commit on top of `parent` in a branch of the remote.
    checkout: Mapped[str | None]
    branch: Mapped[str | None]
    parent: Mapped[str | None]
    target: Mapped[str | None]
    created_at: Mapped[Now]
    uid: Mapped[Uid]
    # What its export said of who made it and where it went. Its approval names whoever imported it.
    imported: Mapped[dict[str, Any] | None]

    run: Mapped[Run] = relationship()
    approval: Mapped[Approval] = relationship()
    reverts: Mapped["Adoption | None"] = relationship(
        remote_side="Adoption.id", back_populates="revert_records"
    )
    revert_records: Mapped[list["Adoption"]] = relationship(back_populates="reverts")
    # All adoptions of the same candidate, this one included.
    same_candidate: Mapped[list["Adoption"]] = relationship(
        primaryjoin="and_(foreign(remote(Adoption.run_id)) == Adoption.run_id,"
        " foreign(remote(Adoption.label)) == Adoption.label, remote(Adoption.reverts_id).is_(None))",
        viewonly=True,
    )
    events: Mapped[list[Event]] = relationship(order_by=Event.id, lazy="selectin")
    outcomes: Mapped[list[Outcome]] = relationship(order_by=Outcome.started)
    pushed: Mapped[PushedBranch | None] = relationship(back_populates="adoption", lazy="selectin")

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
    def given_up(self) -> bool:
        return self.state in GIVEN_UP

    @property
    def dropped(self) -> bool:
        return self.pushed is not None and self.pushed.dropped

    @property
    def has_a_target(self) -> bool:
        """A revert on the adoption's own, unmerged branch has nowhere to be merged."""
        return not (self.reverts and self.reverts.branch == self.branch)

    @property
    def finished(self) -> bool:
        """An adoption is once it is delivered, and a pushed revert once the target branch lacks the change."""
        if self.reverts_id and self.branch and self.pushed and self.state == "delivered":
            return not (self.has_a_target or self.dropped)
        return self.delivered

    @property
    def void(self) -> bool:
        """Whether its approval may be given again."""
        return self.given_up or bool(self.reverted_by or (self.reverts_id and self.dropped))

    @property
    def superseded(self) -> bool:
        """Whether it was reverted, or is a revert whose place another has taken."""
        if self.reverts is None:
            return self.reverted_by is not None
        others = (each for each in self.reverts.revert_records if each is not self)
        return any(each.finished or (each.delivered and each.id > self.id) for each in others)

    @property
    def rejected(self) -> bool:
        """Its pull request was closed, and the change has not reached the target branch in another way."""
        is_closed = self.pushed is not None and self.pushed.pr_state == "closed"
        return is_closed and self.state == "delivered" and self.in_effect

    @property
    def reverting(self) -> "Adoption | None":
        """The revert that is pushed, and waits for its merge."""
        waiting = (
            each for each in self.revert_records if each.delivered and not (each.finished or each.dropped)
        )
        return next(waiting, None)

    @property
    def reverted_by(self) -> "Adoption | None":
        """Release 0.1.0 could record one change twice. The revert of either record takes it out."""
        if (own := self._own_revert) or self.reverts_id or not self.delivered:
            return own
        revert_records = (
            twin._own_revert for twin in self.same_candidate if twin is not self and self._repeats(twin)
        )
        return next((found for found in revert_records if found and found.created_at > self.created_at), None)

    @property
    def _own_revert(self) -> "Adoption | None":
        finished = (revert for revert in self.revert_records if revert.finished)
        return min(finished, key=lambda revert: revert.created_at, default=None)

    def _repeats(self, other: "Adoption") -> bool:
        """Whether both wrote the same bytes to the same place. Two branches are one place once both are merged."""
        merged = self.branch is None or self.state == other.state == "live"
        return merged and (self.checkout, self.approval.files) == (other.checkout, other.approval.files)

    @property
    def in_effect(self) -> bool:
        return self.delivered and self.reverts_id is None and self.reverted_by is None

    @property
    def regressed(self) -> bool:
        """Two sessions in a row have regressed, and none has improved since."""
        effects = " ".join(outcome.effect for outcome in self.outcomes) if self.aim else ""
        return "regressed regressed" in effects.rpartition("improved")[2] and self.in_effect


class Lesson(TeamRow):
    __tablename__ = "lessons"
    __table_args__ = (Index(None, "team_id", "domain"),)

    id: Mapped[Id]
    run_id: Mapped[RunId] = mapped_column(index=True)
    # None for a diagnosis of which nothing has been adopted.
    adoption_id: Mapped[int | None] = mapped_column(ForeignKey("adoptions.id"), index=True)
    domain: Mapped[str]
    fake: Mapped[bool]
    cue: Mapped[str]
    text: Mapped[str]
    evidence: Mapped[str]
    confidence: Mapped[float]
    standing: Mapped[Standing]
    basis: Mapped[str]
    created_at: Mapped[Now]
    uid: Mapped[Uid]
    # The standing and the basis that its export gave it.
    imported: Mapped[dict[str, Any] | None]

    adoption: Mapped[Adoption | None] = relationship()


class Trial(TeamRow):
    """One of a run's trials, by what it compares. Its figures follow from the run's steps."""

    __tablename__ = "trials"
    __table_args__ = (Index(None, "project_id", "candidate"), Index(None, "team_id", "suite"))

    # The step that arranged it.
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), primary_key=True)
    run_id: Mapped[RunId] = mapped_column(index=True)
    project_id: Mapped[ProjectId]
    suite: Mapped[str]
    baseline: Mapped[str]
    candidate: Mapped[str]
    verdict: Mapped[Verdict | None]

    run: Mapped[Run] = relationship()
    step: Mapped[Step] = relationship()

    @property
    def spec(self) -> TrialStep:
        return self.step.spec.expect(TrialStep)
