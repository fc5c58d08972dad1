"""Runs, and all that they consist of."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index, Text, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rsi_api.ledger.tables.base import Base, Id, Now, ProjectId, RunId, TeamRow, Uid
from rsi_core.harness.layout import HostName
from rsi_core.runs import steps
from rsi_core.runs.benefit import NO_SIGN
from rsi_core.runs.registry import RUN_KINDS, STEP_KINDS, read_submission
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.schema import Resolved, Settings
from rsi_core.wire.views import LeftOut, Mode, Outcome, Problem, State, StepState

Ending = Literal["done", "errored", "lost", "released", "cancelled"]


class Batch(Base):
    __tablename__ = "batches"
    __table_args__ = (UniqueConstraint("team_id", "key"),)

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    user_name: Mapped[str]
    key: Mapped[str | None]
    kind: Mapped[str]
    task: Mapped[str]
    fake: Mapped[bool]
    max_usd: Mapped[float | None]
    # Whether its cap has refused a call.
    spent_out: Mapped[bool] = mapped_column(default=False)
    left_out: Mapped[list[LeftOut]]
    created_at: Mapped[Now]


class Project(TeamRow):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("team_id", "key"),)

    id: Mapped[Id]
    key: Mapped[str]
    mode: Mapped[Mode] = mapped_column(server_default="review")


class Run(TeamRow):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("team_id", "number"),
        UniqueConstraint("token_id", "key"),
        ForeignKeyConstraint(["team_id", "batch"], ["batches.team_id", "batches.number"]),
        Index(None, "project_id", "id"),
        Index(None, "team_id", "batch"),
        Index(
            "runs_by_repository_idx",
            "team_id",
            "batch",
            "sort_key",
            postgresql_where=text("batch IS NOT NULL"),
        ),
        Index("runs_by_end_idx", "team_id", "batch", "ended_at", postgresql_where=text("batch IS NOT NULL")),
        Index(
            "runs_measured_idx",
            "team_id",
            "batch",
            "project_id",
            postgresql_where=text("verdict IS NOT NULL"),
        ),
        Index(None, "team_id", "outcome", "number"),
        Index(None, "team_id", "domain", "id"),
        Index(None, "team_id", "origin", "id"),
        Index("runs_live_idx", "project_id", postgresql_where=text("state <> 'done'")),
    )

    id: Mapped[Id]
    number: Mapped[int]
    project_id: Mapped[ProjectId]
    origin: Mapped[str]
    user_name: Mapped[str]
    # The token that submitted or last resumed it.
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    key: Mapped[str | None]
    batch: Mapped[int | None]
    # The model connections that a worker needs for it.
    connections: Mapped[list[str]]
    host: Mapped[HostName]
    kind: Mapped[str]
    domain: Mapped[str]
    fake: Mapped[bool]
    submitted: Mapped[dict[str, Any]]
    in_force: Mapped[dict[str, Any]]
    # How many of its steps may work at once. It changes as the run goes, if that uses the free slots.
    max_parallel: Mapped[int]
    handoff: Mapped[str | None]
    state: Mapped[State] = mapped_column(default="queued")
    # Waiting for the project's lock.
    in_line: Mapped[bool] = mapped_column(default=False)
    outcome: Mapped[Outcome | None]
    reason: Mapped[Problem | None]
    # The errored steps that ended it. Resuming tries them again.
    blamed: Mapped[list[str]] = mapped_column(default=list)
    # The plan's `Tally` of each trial, by label. It follows from the steps' results.
    tallies: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    # Likewise the `SeriesTally` of each series of rollouts.
    series: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    selected: Mapped[str | None]
    # Why a person must look at the selected candidate, as of the run's end.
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
    uid: Mapped[Uid]
    # For the kind `imported`: what its export said of it.
    imported: Mapped[dict[str, Any] | None]
    # Its repository's name, in a form that sorts in natural order.
    sort_key: Mapped[str | None] = mapped_column(Text(collation="C"))
    # For a run of a batch, what it has measured so far. `runs/measures.py` derives these from the steps' results.
    # The verdict is one word, and the result can also say how many of the probes passed.
    verdict: Mapped[str | None]
    result: Mapped[str | None]
    pass_rate: Mapped[float | None]
    turns: Mapped[float | None]
    tool_errors: Mapped[float | None]
    always_on: Mapped[int | None]
    # How often it has met each kind of friction, or has each kind of lint finding.
    troubles: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    project: Mapped[Project] = relationship()

    @property
    def submission(self) -> Submission:
        return read_submission(self.submitted)

    @property
    def traits(self) -> Traits:
        return RUN_KINDS[self.kind].traits

    @property
    def needs_lock(self) -> bool:
        return self.traits.lock == "always" or (self.traits.lock == "outside_batches" and not self.batch)

    @property
    def resolved(self) -> Resolved:
        return Resolved.model_validate(self.in_force)

    @resolved.setter
    def resolved(self, resolved: Resolved) -> None:
        self.in_force, self.max_parallel = resolved.model_dump(), resolved.settings.fixed_width

    @property
    def fake_candidates(self) -> bool:
        """Whether its candidates are the fake agent's fixed text. A fake reflection still drafts real ones."""
        return self.fake and self.traits.edits

    def warnings(self, label: str) -> list[str]:
        """What the gate must say of one of its candidates, whatever that changes."""
        # The gate states a missing sign of benefit by itself, and a later trial can still supply one.
        held = [self.hold] if self.hold and self.hold != NO_SIGN and label == self.selected else []
        fake = ["this change was written by the fake agent, not by a model"] if self.fake_candidates else []
        return held + fake

    @property
    def settings(self) -> Settings:
        return self.resolved.settings

    @property
    def uses_free_slots(self) -> bool:
        return self.submission.uses_free_slots(self.settings)

    @property
    def capped_usd(self) -> Decimal:
        """Notional dollars count only under a cap that someone has set."""
        return self.usd if "maxUsd" in self.in_force["sources"] else self.usd - self.notional_usd


class Step(TeamRow):
    __tablename__ = "steps"
    __table_args__ = (
        UniqueConstraint("run_id", "name"),
        Index("steps_ready_idx", "team_id", "bulk", "run_id", "id", postgresql_where=text("state = 'ready'")),
        Index("steps_untallied_idx", "run_id", postgresql_where=text("NOT tallied")),
        Index("steps_running_idx", "run_id", postgresql_where=text("state = 'running'")),
        Index("steps_share_idx", "team_id", postgresql_where=text("state = 'running'")),
    )

    id: Mapped[Id]
    run_id: Mapped[RunId]
    name: Mapped[str]
    kind: Mapped[str]
    queue: Mapped[str]
    bulk: Mapped[bool]
    # The host that a worker must have to take the step.
    host: Mapped[str | None]
    given: Mapped[dict[str, Any]]
    state: Mapped[StepState] = mapped_column(default="ready")
    # Attempts that errored or were lost. One that was stopped or put back is not among them.
    failures: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[Now]
    recorded: Mapped[dict[str, Any] | None]
    # One of the run's tallies holds its result, so neither the plan nor another step reads it.
    tallied: Mapped[bool] = mapped_column(default=False, server_default="false")

    @property
    def traits(self) -> steps.StepKind:
        return STEP_KINDS[self.kind]

    @property
    def spec(self) -> steps.Step:
        return self.traits.input.model_validate(self.given)

    @property
    def gate(self) -> steps.AdoptionStep:
        """Its input as the gate reads it. A request can name any step, so this does not fail for another kind."""
        return steps.AdoptionStep.model_validate(self.given)

    @property
    def result(self) -> steps.Result | None:
        return self.traits.read(self.recorded) if self.recorded is not None else None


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
