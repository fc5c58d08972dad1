"""A project's pass rate and cost per task over time, from the runs that scored its harness on a suite.

A trial gives no point: it stops when its pairs have said enough, and one of its sides is not the project's harness.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import fmean
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Adoption, Project, Run
from rsi_api.views.projects.harness import arrivals
from rsi_api.views.suites.scores import score_view
from rsi_core.trials import scoring
from rsi_core.trials.views import ScoreView
from rsi_core.wire.requests import Remote

_SCORES, _ADOPTIONS = 20, 20


@dataclass(frozen=True)
class Measure:
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Point:
    at: datetime
    run: int
    host: str
    # The branch, tag or commit of a remote, if the run named one.
    ref: str | None
    # The whole score. The figures below leave out the training tasks.
    score: ScoreView
    tasks: int
    trained: int
    passes: Measure
    cost: Measure

    @property
    def agent(self) -> str:
        thinking = self.score["thinking"]
        return f"{self.score['model']}{f' (thinking {thinking})' if thinking else ''} on {self.host}"


@dataclass(frozen=True)
class Mark:
    at: datetime
    kind: Literal["adoption", "revert", "model", "suite", "branch"]
    text: str
    run: int


@dataclass(frozen=True)
class Course:
    # Oldest first.
    events: list[Point | Mark]
    # Whether costs are in dollars. They are in tokens if any model was free.
    in_dollars: bool

    @property
    def points(self) -> list[Point]:
        return [each for each in self.events if isinstance(each, Point)]


def course(session: Session, project: Project) -> Course:
    query = select(Run).filter_by(project_id=project.id, kind="score", outcome="probed", fake=False)
    runs = session.scalars(query.order_by(Run.id.desc()).limit(_SCORES)).all()[::-1]
    scores = {
        run: found for run in runs if (found := score_view(session, run, steps.all_results(session, run)))
    }
    # The scores from before a search lose its training tasks too, so that they stay comparable with those after it.
    trained = {name for each in scores.values() if each["split"] for name in each["split"]["training"]}
    in_dollars = all(each["usd_per_task"] for each in scores.values())
    points = [point for run, each in scores.items() if (point := _point(run, each, trained, in_dollars))]
    if not points:
        return Course([], in_dollars)
    adopted = [_adopted(*each) for each in arrivals(session, project, points[0].at)[-_ADOPTIONS:]]
    return Course(sorted([*_changes(points), *points, *adopted], key=lambda each: each.at), in_dollars)


def _point(run: Run, score: ScoreView, trained: Collection[str], in_dollars: bool) -> Point | None:
    tasks = [task for task in score["tasks"] if task["id"] not in trained]
    costs = [(task["usd"] if in_dollars else task["tokens"]) or 0 for task in tasks if task["rollouts"]]
    if not costs:
        return None
    source = run.submission.source
    passes = [scoring.Passes(task["passed"], task["rollouts"]) for task in tasks]
    return Point(
        run.created_at,
        run.number,
        run.host,
        source.ref if isinstance(source, Remote) else None,
        score,
        tasks=len(tasks),
        trained=len(score["tasks"]) - len(tasks),
        passes=Measure(scoring.pass_rate(passes), scoring.interval(passes)),
        cost=Measure(fmean(costs), scoring.cost_interval(costs)),
    )


def _changes(points: Sequence[Point]) -> list[Mark]:
    found = []
    for before, after in pairwise(points):
        if before.agent != after.agent:
            found.append(Mark(after.at, "model", f"From {before.agent} to {after.agent}", after.run))
        if before.score["suite"] != after.score["suite"]:
            found.append(Mark(after.at, "suite", "The tasks or their checks have changed", after.run))
        if before.ref != after.ref:
            old, new = (each.ref or "the default branch or a checkout" for each in (before, after))
            found.append(Mark(after.at, "branch", f"From {old} to {new}", after.run))
    return found


def _adopted(at: datetime, adoption: Adoption) -> Mark:
    text = f"Adoption {adoption.number}{' reverts' if adoption.reverts_id else ':'} {adoption.entry}"
    return Mark(at, "revert" if adoption.reverts_id else "adoption", text, adoption.run.number)
