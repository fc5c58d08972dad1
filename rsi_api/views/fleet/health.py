"""A team's repositories by health: what the newest real batches have found in each."""

from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import case, func, or_, select
from sqlalchemy.orm import Session
from sqlalchemy.sql.selectable import LateralFromClause

from rsi_api.ledger.tables import Project, Run
from rsi_api.views.fleet.rows import Paged, cut
from rsi_core.errors import EmptyRepository
from rsi_core.wire.views import UNFINISHED

# The worst comes first.
Health = Literal["failing", "errored", "flagged", "unverified", "healthy"]


@dataclass(frozen=True)
class Check:
    run: int
    batch: int
    result: str
    ended: str


@dataclass(frozen=True)
class Repository:
    key: str
    health: Health
    probes: Check | None
    lint: Check | None


def _newest(*kinds: str) -> LateralFromClause:
    """A run that was stopped or reached a cap says nothing about its repository, and neither does a fake one."""
    errored = (Run.outcome == "failed") & (Run.reason["code"].astext != EmptyRepository.code)
    finished = Run.outcome.not_in(UNFINISHED) & Run.verdict.is_not(None)
    verdict = case((errored, "errored"), else_=Run.verdict).label("verdict")
    query = select(Run.id, Run.sort_key, verdict).where(Run.project_id == Project.id, errored | finished)
    query = query.where(Run.kind.in_(kinds), Run.batch.is_not(None), ~Run.fake)
    return query.order_by(Run.id.desc()).limit(1).lateral()


def page(
    session: Session, team_id: int, shown: Health | None, number: int
) -> tuple[Paged[Repository], dict[str, int]]:
    """Also returns how many repositories have each health."""
    probes, lint = _newest("probe", "loop", "score"), _newest("lint")
    verdicts = probes.c.verdict, lint.c.verdict
    health = case(
        (probes.c.verdict == "failed", "failing"),
        (or_(*(each == "errored" for each in verdicts)), "errored"),
        (lint.c.verdict == "flagged", "flagged"),
        (probes.c.verdict == "unverified", "unverified"),
        else_="healthy",
    )
    name = func.coalesce(probes.c.sort_key, lint.c.sort_key)
    each = select(Project.key, health.label("health"), probes.c.id.label("probes"), lint.c.id.label("lint"))
    each = each.add_columns(name.label("name")).select_from(Project)
    each = each.outerjoin(probes, Project.id.is_not(None)).outerjoin(lint, Project.id.is_not(None))
    rows = each.where(Project.team_id == team_id, name.is_not(None)).subquery().c
    found = dict(session.execute(select(rows.health, func.count()).group_by(rows.health)).all())
    counts = {name: found[name] for name in get_args(Health) if name in found}

    rank = case({name: at for at, name in enumerate(get_args(Health))}, value=rows.health)
    query = select(rows.key, rows.health, rows.probes, rows.lint).order_by(rank, rows.name, rows.key)
    total = counts.get(shown, 0) if shown else sum(counts.values())
    one, number, pages = cut(query.where(rows.health == shown) if shown else query, total, number)
    listed = session.execute(one).all()
    runs = session.scalars(select(Run).where(Run.id.in_([run_id for row in listed for run_id in row[2:]])))
    checks = {run.id: _check(run) for run in runs}
    repositories = [Repository(row[0], row[1], checks.get(row[2]), checks.get(row[3])) for row in listed]
    return Paged(repositories, number, pages, total), counts


def _check(run: Run) -> Check:
    result = "errored" if run.outcome == "failed" else str(run.result)
    return Check(run.number, run.batch or 0, result, (run.ended_at or run.created_at).isoformat())
