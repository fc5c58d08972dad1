"""What a forecast is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

from pydantic import Field

from rsi_core.forecast.views import TYPICAL_TURNS, Basis, Work
from rsi_core.metering.prices import Prices
from rsi_core.record import Record

_Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


@dataclass(frozen=True)
class Stage:
    """Steps that call a model and can run side by side. The next stage waits for them."""

    work: Work
    steps: int
    # Whether the run may do without some of them.
    at_most: bool = False
    # Whether they are a trial's, which runs only so far ahead of the pairs that it has counted.
    in_pairs: bool = False


class Effort(Record):
    """The model calls, tokens and time that one step takes. `input` leaves out the cached tokens."""

    calls: _Amount = 0
    input: _Amount = 0
    output: _Amount = 0
    cache_read: _Amount = 0
    cache_write: _Amount = 0
    seconds: _Amount = 0


class Sample(Record):
    """The mean effort of `size` steps or sessions."""

    basis: Basis
    size: Annotated[int, Field(ge=0, lt=2**31)]
    effort: Effort

    @classmethod
    def of(cls, basis: Basis, efforts: Sequence[Effort]) -> "Sample | None":
        if not efforts:
            return None
        means = {name: fmean(getattr(each, name) for each in efforts) for name in Effort.model_fields}
        return cls(basis=basis, size=len(efforts), effort=Effort(**means))


# The effort that is assumed where a project has measured none.
_EFFORTS: dict[Work, Effort] = {
    # The rounded mean of the first 25 turns of two public pi sessions, which docs/reference/spending.md names.
    "probe": Effort(
        calls=TYPICAL_TURNS, cache_write=120_000, cache_read=1_000_000, output=20_000, seconds=360
    ),
    # These two are assumptions: an editor reads its mission and a few files, and a rewrite is one call.
    "editor": Effort(calls=4, cache_write=15_000, cache_read=30_000, output=3_000, seconds=60),
    "rewrite": Effort(calls=1, cache_write=4_000, output=500, seconds=15),
}
TYPICAL = {work: Sample(basis="typical", size=0, effort=effort) for work, effort in _EFFORTS.items()}


class Rate(Record):
    """The model that does one kind of work, its prices, and how much that work is expected to take."""

    model: str
    prices: Prices
    # Whether a subscription covers its dollars.
    notional: bool = False
    sample: Sample


class ForecastRequest(Record):
    # If a cap cannot cover the forecast, the run ends before it spends, so that its submitter can be asked.
    ask: bool = False
    # Sessions stay on the user's machine, so the CLI measures them.
    sessions: Sample | None = None
