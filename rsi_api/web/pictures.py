"""The geometry of the pictures. Positions are percentages, so a picture fits any width and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rsi_api.views.trends import Moment


@dataclass(frozen=True)
class Dot:
    x: str
    y: str
    value: float
    moment: Moment


@dataclass(frozen=True)
class Chart:
    top: float
    series: dict[str, list[Dot]]
    # Where the adoptions fall.
    marks: list[tuple[str, Moment]]


def share(part: float, whole: float | None) -> str:
    return f"{100 * min(1, max(0, part / whole)) if whole else 0:.2f}%"


def round_up(value: float) -> float:
    """The top of an axis: the next round number whose half is round too."""
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= value * (1 - 1e-9))


def chart(moments: Sequence[Moment], measure: Literal["friction", "always_on"]) -> Chart:
    """Moments are evenly spaced, since runs come in bursts."""
    placed = [(share(index + 0.5, len(moments)), moment) for index, moment in enumerate(moments)]
    values = [(x, value, moment) for x, moment in placed if (value := getattr(moment, measure)) is not None]
    top = round_up(max((value for _, value, _ in values), default=0))
    series: dict[str, list[Dot]] = {}
    for x, value, moment in values:
        name = moment.source if measure == "friction" else "size"
        series.setdefault(name, []).append(Dot(x, share(top - value, top), value, moment))
    return Chart(
        top, series, [(x, moment) for x, moment in placed if moment.source in ("adoption", "revert")]
    )
