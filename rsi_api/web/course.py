"""The geometry of a project's pass rate and cost over time."""

from dataclasses import dataclass
from typing import Literal

from rsi_api.views.projects.measures import Course, Mark, Measure, Point
from rsi_api.web.pictures import round_up, share


@dataclass(frozen=True)
class Dot:
    x: str
    y: str
    # The ends of its interval.
    ends: tuple[str, ...]
    measure: Measure
    run: int
    # The dot before it, if both have the same model, suite and branch.
    before: "Dot | None"


@dataclass(frozen=True)
class Drawing:
    top: float
    dots: list[Dot]
    marks: list[tuple[str, Mark]]


def draw(course: Course, what: Literal["passes", "cost"]) -> Drawing:
    """Events are evenly spaced, since runs come in bursts."""
    highest = max(max(point.cost.interval or [point.cost.value]) for point in course.points)
    drawing, last = Drawing(1 if what == "passes" else round_up(highest), [], []), None

    def height(value: float) -> str:
        return share(drawing.top - value, drawing.top)

    for index, event in enumerate(course.events):
        x = share(index + 0.5, len(course.events))
        if isinstance(event, Point):
            measure = event.passes if what == "passes" else event.cost
            ends = tuple(map(height, measure.interval or ()))
            drawing.dots.append(last := Dot(x, height(measure.value), ends, measure, event.run, last))
        else:
            drawing.marks.append((x, event))
            last = last if event.kind in ("adoption", "revert") else None
    return drawing
