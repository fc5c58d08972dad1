"""What an export holds. Anyone may have written it, so a value of these types has passed every check of form.

Nothing here names an address, a place on a machine or a setting.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, ValidationError, model_validator

from rsi_core.errors import UsageError
from rsi_core.evidence.sessions.records import Aim
from rsi_core.harness import extent
from rsi_core.harness.guards import paths
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import FROZEN, HostName, Layout
from rsi_core.harness.surface import Change
from rsi_core.limits import MAX_HISTORY_BYTES, MAX_HISTORY_RECORDS, MAX_TASK_CHARS, MIB
from rsi_core.missions.lesson import LESSON_CHARS
from rsi_core.record import Record
from rsi_core.runs.registry import kinds_where
from rsi_core.text import storable
from rsi_core.text.words import SLUG_CHARS
from rsi_core.wire.views import Effect, ForgeState, Lever, ProbeRole, ProbeStatus, Standing

VERSION = 1
SHORT_CHARS = 200
MAX_AIM_CHARS = 100_000
# The order in which a lesson's standing can move.
PROGRESS: tuple[Standing, ...] = ("candidate", "unverified", "earned", "retired")
_ROLES_BY_LABEL: dict[str, tuple[ProbeRole, Lever | None]] = {
    "ref": ("reference", None),
    "inv": ("proposal", "inv"),
    "dom": ("proposal", "dom"),
    "final": ("final", None),
}


def _slug(name: str) -> str:
    if name != name.casefold() or any(c != "-" and unicodedata.category(c)[0] not in "LMN" for c in name):
        raise ValueError("it may hold only small letters, digits and hyphens")
    return name


def _past(moment: datetime) -> datetime:
    """A record with a future date would always sort as the newest."""
    if not datetime(2000, 1, 1, tzinfo=UTC) <= moment <= datetime.now(UTC) + timedelta(days=1):
        raise ValueError("it is in the future, or before 2000")
    return moment.astimezone(UTC)


def _exported(kind: str) -> str:
    if kind not in (known := kinds_where(lambda traits: traits.history)):
        raise ValueError(f"it must be one of {', '.join(known)}")
    return kind


def _not_reserved(name: str) -> str:
    if name.startswith(("review-", "adoption-")):
        raise ValueError("such names are reserved for reviews and adoptions")
    return name


Storable = AfterValidator(storable)
Slug = Annotated[str, Field(min_length=1, max_length=SLUG_CHARS), AfterValidator(_slug)]
Short = Annotated[str, Field(min_length=1, max_length=SHORT_CHARS), Storable]
Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
EvidenceName = Annotated[
    str, Field(pattern=r"^[a-z0-9_-]{1,64}\.[a-z0-9-]{1,64}$"), AfterValidator(_not_reserved)
]
Moment = Annotated[AwareDatetime, AfterValidator(_past)]
Tally = Annotated[int, Field(ge=0, le=10**9)]
Amount = Annotated[float, Field(ge=0, le=1e9)]


class Strict(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class PastLesson(Strict):
    id: UUID
    created: Moment
    cue: Annotated[str, Field(min_length=1, max_length=LESSON_CHARS["cue"]), Storable]
    text: Annotated[str, Field(min_length=1, max_length=LESSON_CHARS["text"]), Storable]
    evidence: Annotated[str, Field(max_length=LESSON_CHARS["evidence"]), Storable]
    confidence: Annotated[float, Field(ge=0, le=1)]
    standing: Standing
    basis: Short


class PastOutcome(Strict):
    session: Annotated[str, Field(min_length=1, max_length=2048), Storable]
    started: Moment
    effect: Effect


class PastPullRequest(Strict):
    number: Annotated[int, Field(ge=1, lt=2**63)]
    state: ForgeState


class PastAdoption(Strict):
    id: UUID
    run: UUID
    created: Moment
    domain: Slug
    slug: Slug
    label: Label
    user: Short
    auto: bool = False
    reverts: UUID | None = None
    # Its branch, whether that reached the target branch, and its pull request. All are only displayed.
    branch: Short | None = None
    live: bool = False
    pr: PastPullRequest | None = None
    aim: Aim | None = None
    outcomes: Annotated[list[PastOutcome], Field(max_length=10_000)] = []
    lessons: list[PastLesson] = []
    changes: list[Change] = []

    @property
    def entry(self) -> str:
        return f"{self.domain}/{self.slug}"

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        if self.aim and not (0 <= self.aim.rate <= 1e9 and len(self.aim.model_dump_json()) <= MAX_AIM_CHARS):
            raise ValueError("its aim is too long, or has an impossible rate")
        for change in self.changes:
            if problem := paths.malformed(change.path, new=True):
                raise ValueError(f"{shown(change.path)}: {problem.partition('. ')[0]}")
            if change.real != change.path:
                raise ValueError(
                    f"{shown(change.path)} names a link's target, which only a checkout can know"
                )
        _require_unique("the file", [paths.fold(change.path) for change in self.changes])
        _require_unique("the session", [outcome.session for outcome in self.outcomes])
        return self


class PastProbe(Strict):
    label: Label
    status: ProbeStatus
    tool_calls: Tally
    tool_errors: Tally
    rework: Tally
    turns: Tally
    seconds: Amount

    def view(self) -> dict[str, object]:
        """Format 1 has no fields for a probe's role and lever, and tells them only by the loop's labels."""
        role, lever = _ROLES_BY_LABEL.get(self.label.rstrip("0123456789"), (None, None))
        return {**self.model_dump(), "role": role, "lever": lever}


class PastRun(Strict):
    id: UUID
    created: Moment
    kind: Annotated[str, AfterValidator(_exported)]
    task: Annotated[str, Field(min_length=1, max_length=MAX_TASK_CHARS), Storable]
    domain: Slug
    host: HostName
    fake: bool
    user: Short
    outcome: Literal["probed", "adopted", "unchanged", "declined"]
    selected: Label | None = None
    usd: Amount = 0
    seconds: Amount = 0
    probes: Annotated[list[PastProbe], Field(max_length=100)] = []
    # The run's lessons that belong to no adoption.
    lessons: list[PastLesson] = []
    # Each artifact's text, as `rsi show` prints it.
    evidence: dict[EvidenceName, str] = {}


class History(Strict):
    version: Literal[1] = 1
    runs: Annotated[list[PastRun], Field(max_length=MAX_HISTORY_RECORDS)] = []
    adoptions: Annotated[list[PastAdoption], Field(max_length=MAX_HISTORY_RECORDS)] = []

    @property
    def lessons(self) -> list[PastLesson]:
        owners: list[PastRun | PastAdoption] = [*self.runs, *self.adoptions]
        return [lesson for owner in owners for lesson in owner.lessons]

    @property
    def oldest_first(self) -> list[PastAdoption]:
        """A revert follows what it undoes, whatever the clocks of two clusters said."""
        made = {adoption.id: adoption.created for adoption in self.adoptions}

        def place(each: PastAdoption) -> tuple[datetime, bool, UUID]:
            undone = made.get(each.reverts or each.id, each.created)
            return max(each.created, undone), each.reverts is not None, each.id

        return sorted(self.adoptions, key=place)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _require_unique("the run", [run.id for run in self.runs])
        _require_unique("the adoption", [adoption.id for adoption in self.adoptions])
        _require_unique("the lesson", [lesson.id for lesson in self.lessons])
        if len(self.lessons) > MAX_HISTORY_RECORDS:
            raise ValueError(
                f"it has {len(self.lessons):,} lessons, and the limit is {MAX_HISTORY_RECORDS:,}"
            )
        runs, earlier = {run.id for run in self.runs}, set[tuple[UUID, str]]()
        for adoption in self.oldest_first:
            if adoption.run not in runs:
                raise ValueError(f"{adoption.entry} comes from the run {adoption.run}, which is missing")
            if adoption.reverts is None:
                earlier.add((adoption.id, adoption.entry))
            elif (adoption.reverts, adoption.entry) not in earlier:
                raise ValueError(f"{adoption.entry} reverts {adoption.reverts}, which is no adoption of it")
        return self

    def checked(self, place: str, layout_of: Callable[[HostName], Layout]) -> Self:
        """Refuse a history from outside that names an unknown host, or changes a file that is not in its harness."""
        layouts = {}
        for run in self.runs:
            try:
                layouts[run.id] = layout_of(run.host)
            except UsageError as error:
                raise UsageError(f"{place} is not valid, in the run {run.id}. {error}") from None
        for adoption in self.oldest_first:
            layout = layouts[adoption.run]
            for path in (change.path for change in adoption.changes):
                if not _is_adoptable(layout, path):
                    raise UsageError(
                        f"{place} is not valid: {adoption.entry} changes {shown(path)}, which is no harness file."
                    )
        return self


def _is_adoptable(layout: Layout, path: str) -> bool:
    """The path alone cannot tell whether the rules or the settings named a document. A revert checks that."""
    if component := layout.component(path, layout.default_rules):
        return component not in FROZEN
    may_be_named = bool(layout.import_depth or layout.fallback_key) and extent.is_importable(layout, path)
    return path in layout.rules_names or may_be_named


def _require_unique(noun: str, names: list[str] | list[UUID]) -> None:
    if repeated := [name for name, times in Counter(map(str, names)).items() if times > 1]:
        raise ValueError(f"{noun} {shown(repeated[0])} is there twice")


def too_large(what: str) -> str:
    return f"{what} holds more than {MAX_HISTORY_BYTES // MIB} MiB, which is the limit for a history."


@contextmanager
def checking(place: str) -> Iterator[None]:
    """Turn a failed check into an error that names `place` and the field."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = shown(".".join(map(str, first["loc"])))
        problem = shown(first["msg"].removeprefix("Value error, "), 400)
        raise UsageError(f"{place} is not valid: {f'{field}: ' if field else ''}{problem}.") from None
