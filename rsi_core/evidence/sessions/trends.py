"""How often each tool has failed, over time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, timedelta

from typing_extensions import TypedDict

from rsi_core.evidence.sessions.records import Session

PERIODS = 6


class Period(TypedDict):
    # Its first day, in UTC.
    start: str
    results: int
    errors: int


class Trend(TypedDict):
    tool: str
    results: int
    errors: int
    # The same periods for every tool, oldest first.
    periods: list[Period]


def trends(sessions: Sequence[Session]) -> list[Trend]:
    """The latest days with sessions, or weeks if there are too many days. The tool with most errors is first."""
    days = [session.started.astimezone(UTC).date() for session in sessions]
    starts = days if len(set(days)) <= PERIODS else [day - timedelta(days=day.weekday()) for day in days]
    results: dict[str, Counter[str]] = defaultdict(Counter)
    errors: dict[str, Counter[str]] = defaultdict(Counter)
    for start, session in zip(map(str, starts), sessions, strict=True):
        for tool, tally in session.tools.items():
            results[tool][start] += tally.results
            errors[tool][start] += tally.errors
    shown = sorted(set(map(str, starts)))[-PERIODS:]
    found = [
        Trend(
            tool=tool,
            results=results[tool].total(),
            errors=errors[tool].total(),
            periods=[
                Period(start=day, results=results[tool][day], errors=errors[tool][day]) for day in shown
            ],
        )
        for tool in results
    ]
    return sorted(found, key=lambda trend: (-trend["errors"], -trend["results"], trend["tool"]))
