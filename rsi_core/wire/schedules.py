"""A schedule: a batch that starts at every tick of a cron expression."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from rsi_core.record import Record
from rsi_core.wire.batches import NewBatch
from rsi_core.wire.requests import Name

# The kinds of batch that can be scheduled, and the command of `rsi bulk` for each.
COMMANDS = {"probe": "probe", "lint": "lint", "score": "suite", "evolve": "evolve"}
# Users see `s3`.
ScheduleNumber = Annotated[
    int,
    Field(ge=0, lt=2**31),
    BeforeValidator(lambda name: name.removeprefix("s") if isinstance(name, str) else name),
]
ScheduleState = Literal["active", "paused", "removed"]


class NewSchedule(Record):
    cron: Name
    timezone: Name = "UTC"
    # What each tick submits. Its members are remotes, and its `max_usd` caps that tick's batch.
    batch: NewBatch


class TickView(TypedDict):
    due: str
    # The batch that it started, or else why it started none.
    batch: str | None
    skipped: str | None
    # The earlier batch that its own was worse than, when it ended.
    worse_than: str | None


class ScheduleView(TypedDict):
    schedule: str
    state: ScheduleState
    cron: str
    timezone: str
    kind: str
    task: str
    fake: bool
    repositories: int
    max_usd: float | None
    # Whose rights its batches have.
    user: str
    token_is_valid: bool
    next_tick: str | None
    # Why a tick would be skipped if it came now.
    obstacle: str | None
    # The latest, newest first.
    ticks: list[TickView]
