"""A batch: one task on many repositories. What the API is asked about it, and what it answers."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from rsi_core.harness.layout import HostName
from rsi_core.limits import MAX_BATCH_ROWS
from rsi_core.record import Record
from rsi_core.settings.schema import Cap, Layer
from rsi_core.wire.requests import Handoff, Key, Name, Scenario, Source
from rsi_core.wire.views import LeftOut, Spent


class Member(Record):
    # The repository as the list names it.
    repo: Name
    project: Name
    source: Source
    host: HostName | None = None
    task: str | None = None
    domain: Name | None = None
    # A folder's own settings, and then those of its row.
    layers: list[Layer] = []
    overrides: list[Layer] = []


class NewBatch(Record):
    # One of `BULK_KINDS`.
    kind: str = "probe"
    # Workers only fetch each repository, read its settings and look up its models.
    dry_run: bool = False
    task: str = ""
    max_usd: Cap | None = None
    layers: list[Layer] = []
    overrides: list[Layer] = []
    fake: Scenario | None = None
    handoff: Handoff = None
    key: Key = None
    members: Annotated[list[Member], Field(max_length=MAX_BATCH_ROWS)] = []
    left_out: Annotated[list[LeftOut], Field(max_length=MAX_BATCH_ROWS)] = []


class Retry(Record):
    # Raising the cap also resumes the runs that it had ended.
    max_usd: Cap | None = None
    stopped: bool = False
    handoff: Handoff = None


class BatchView(Spent):
    batch: str
    kind: str
    task: str
    user: str
    fake: bool
    state: Literal["running", "done"]
    # Skipped repositories are in neither of the first two.
    total: int
    counts: dict[str, int]
    skipped: int
    reserved_usd: float
    max_usd: float | None
    # What the whole batch will cost if its other runs cost as much as those that have finished.
    forecast_usd: float | None
    seconds_left: float | None
    waiting: str | None
    next: str


class RepositoryView(TypedDict):
    repo: str
    ref: str | None
    run: str | None
    # None until a worker has chosen it.
    host: str | None
    outcome: str
    # How the reference probes did, else the outcome.
    result: str
    usd: float
    max_usd: float | None
    # Means over the reference probes.
    turns: float | None
    tool_errors: float | None
    # In characters: what every request carries, and the whole surface.
    always_on: int | None
    harness_size: int | None
    reason: str | None
    # The settings that would differ if the repository were trusted.
    overruled: list[str]


class FrictionView(TypedDict):
    error: str
    repositories: int
    times: int
    # One example.
    repo: str
    run: str
    call: str
    said: str


class Report(BatchView):
    # Whether its kind of run makes candidates.
    has_candidates: bool
    repositories: list[RepositoryView]
    friction: list[FrictionView]
