"""What admins ask of the API, and what it answers them."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field
from typing_extensions import TypedDict

from rsi_core.record import Record
from rsi_core.repositories.addresses import check_host
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.trust import check_pattern
from rsi_core.wire.requests import BatchNumber, Name
from rsi_core.wire.views import Queue, Role, Spent


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(given: str) -> str:
        if not re.fullmatch(pattern, name := given.strip().lower()):
            raise ValueError(f"{given[:200]!r} should be {rule}, and begin with a letter or a digit")
        return name

    return AfterValidator(check)


# It names a folder on the workers.
TeamName = Annotated[str, _matching(r"[a-z0-9][a-z0-9_-]{0,62}", "at most 63 of a-z, 0-9, - and _")]
UserName = Annotated[str, _matching(r"\w[\w.@+-]{0,127}", "at most 128 letters, digits and . @ + - _")]
Dollars = Annotated[float, Field(ge=0, le=100_000_000, allow_inf_nan=False)]
Amount = Annotated[int, Field(ge=0, lt=2**31)]
Grouping = Literal["team", "user", "batch", "run", "model"]
TOKEN_DAYS = 90


class _Request(Record):
    # A misspelt filter must not widen what is stopped.
    model_config = ConfigDict(extra="forbid")


class TeamPolicy(_Request):
    """What is left out stays as it is, and null lifts a limit."""

    slots: Amount | None = None
    monthly_usd: Dollars | None = None
    storage_mb: Amount | None = None
    models: list[Name] = []
    git_hosts: list[Annotated[str, AfterValidator(check_host)]] = []
    trusted_repos: list[Annotated[str, AfterValidator(check_pattern)]] = []
    second_person: bool = False
    require_better: bool = False
    require_trial: Requirement | None = None


class NewTeam(TeamPolicy):
    name: TeamName


class NewToken(_Request):
    team: TeamName
    user: UserName
    role: Role = "member"
    days: Annotated[float, Field(gt=0, le=3650)] = TOKEN_DAYS


class ClusterPolicy(_Request):
    daily_usd: Dollars | None


class ModelLimit(_Request):
    name: Annotated[str, Field(pattern=r"^[^/\x00]{1,200}$")]
    calls: Amount | None


class Scope(_Request):
    """The work that a command on queues is about. Each field narrows it."""

    queue: Queue | None = None
    team: TeamName | None = None
    user: UserName | None = None
    batch: BatchNumber | None = None


class Stopping(Scope):
    # Abort the runs of the running steps; and those that only wait, too.
    cancel: bool = False
    waiting: bool = False


class Resuming(Scope):
    # Leave the holds that are narrower than this scope, such as one team's.
    exact: bool = False


class WorkerName(_Request):
    name: Name


class TeamView(TypedDict):
    team: str
    slots: int | None
    running: int
    monthly_usd: float | None
    spent_usd: float
    storage_mb: int | None
    stored_bytes: int
    models: list[str]
    git_hosts: list[str]
    trusted_repos: list[str]
    second_person: bool
    require_better: bool
    require_trial: Requirement | None


class TokenView(TypedDict):
    id: str
    team: str
    user: str
    role: Role
    state: Literal["valid", "expired", "revoked"]
    expires: str | None
    live_runs: list[str]


class IssuedToken(TokenView):
    token: str


class ClusterView(TypedDict):
    daily_usd: float | None
    spent_usd: float


class ConnectionView(TypedDict):
    name: str
    max_calls: int | None
    in_flight: int
    resting: bool


class QueueView(TypedDict):
    queue: str
    depth: int
    running: int
    oldest_wait_seconds: float | None
    workers: int
    slots: int


class HoldView(TypedDict):
    queue: str
    mode: str
    team: str | None
    user: str | None
    batch: str | None
    by: str
    since: str


class Remaining(TypedDict):
    """The work that a drain waits for."""

    live_runs: int
    running: int
    depth: int
    # Why some of it does not move, as in a run's `waiting`.
    waiting: str | None


class HoldGroup(TypedDict):
    """The pauses, or the drains, that differ only in their queue."""

    mode: str
    # The id of each queue's hold.
    queues: dict[str, str]
    team: str | None
    user: str | None
    batch: str | None
    by: list[str]
    since: str
    killed_steps: int
    aborted_runs: int
    # Only for a drain that is in force.
    remaining: Remaining | None


class QueuesView(TypedDict):
    queues: list[QueueView]
    # The pauses and drains that touch this scope.
    holds: list[HoldView]
    hold_groups: list[HoldGroup]
    # The runs that may still have work for these queues.
    live_runs: int
    remaining: Remaining


class Lifted(QueuesView):
    # What a resume lifted, or the pause that a drain replaced.
    lifted: list[HoldGroup]


class Stopped(QueuesView):
    killed_steps: int
    aborted_runs: int


class WorkerView(TypedDict):
    name: str
    process: str
    state: Literal["working", "draining", "drained", "leaving", "silent"]
    queues: list[str]
    slots: int
    running: int
    sandbox: bool
    seen_seconds_ago: float


class Spender(Spent):
    name: str
    calls: int
    # At the pace of the last five minutes.
    usd_per_hour: float
    # The command that stops it; None for a run that has ended.
    stop: str | None


class AuditView(TypedDict):
    id: str
    at: str
    team: str | None
    user: str
    action: str
    detail: dict[str, object]
