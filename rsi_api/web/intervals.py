"""The axis on which a difference is drawn with its interval. Zero is in the middle, and values are shares."""

from collections.abc import Iterable
from dataclasses import dataclass

from rsi_api.web.pictures import round_up, share

# A tighter axis would make much of a difference that matters little.
_NARROWEST = 0.2


@dataclass(frozen=True)
class Axis:
    reach: float

    @property
    def ticks(self) -> list[float]:
        return [self.reach * step / 2 for step in range(-2, 3)]

    def x(self, value: float) -> str:
        """A value beyond the axis lies at its end."""
        return share(value + self.reach, 2 * self.reach)


def axis(values: Iterable[float]) -> Axis:
    """One that holds the values, up to a difference of 100%."""
    return Axis(min(1, round_up(max([_NARROWEST, *map(abs, values)]))))
