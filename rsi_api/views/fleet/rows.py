"""One page of a batch's repositories, filtered, sorted and cut in the query."""

import math
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from sqlalchemy import (
    ARRAY,
    Select,
    Subquery,
    Text,
    and_,
    cast,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.orm import Session

from rsi_api.ledger.database import among
from rsi_api.ledger.runs.batches import members
from rsi_api.ledger.tables import Batch, Project, Run
from rsi_api.views.fleet import batches, pull_requests
from rsi_core.batches.wording import OUTCOMES
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.text.words import natural
from rsi_core.wire.batches import RepositoryView
from rsi_core.wire.views import PullRequestState

T = TypeVar("T")
PAGE = 50
Column = Literal["repo", "result", "outcome", "pass_rate", "tool_errors", "turns", "always_on", "usd"]
_MEASURES = (Run.pass_rate, Run.tool_errors, Run.turns, Run.always_on)


@dataclass(frozen=True)
class Asked:
    search: str = ""
    result: str = ""
    # Only the repositories that have this friction or finding.
    trouble: str = ""
    # Only those whose pull request, or whose revert's, is in this state.
    pr: PullRequestState | None = None
    revert_pr: PullRequestState | None = None
    sort: Column = "repo"
    order: Literal["ascending", "descending"] = "ascending"


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: list[T]
    number: int
    pages: int
    total: int


def cut(
    query: Select[*tuple[Any, ...]], total: int, number: int
) -> tuple[Select[*tuple[Any, ...]], int, int]:
    """The query for one page, that page's number and the number of pages. Past the end comes the last page."""
    pages = max(1, math.ceil(total / PAGE))
    number = min(number, pages)
    return query.offset((number - 1) * PAGE).limit(PAGE), number, pages


def page(
    session: Session, batch: Batch, asked: Asked, number: int
) -> tuple[Paged[RepositoryView], list[str]]:
    """Also returns the results that one can filter by. The one that is asked for stays among them."""
    rows = _listing(session, batch, asked).c
    found = dict(
        session.execute(select(rows.result, func.count().filter(rows.fits)).group_by(rows.result)).all()
    )
    wanted = asked.result.replace("\0", "\ufffd")
    total = found.get(wanted, 0) if wanted else sum(found.values())
    column = rows[asked.sort]
    # What was not measured comes last in either order.
    first = (column.desc() if asked.order == "descending" else column.asc()).nulls_last()
    query = select(rows.id).where(rows.fits, rows.result == wanted if wanted else true())
    one, number, pages = cut(query.order_by(first, rows.repo, rows.id), total, number)
    ids = session.scalars(one).all()
    of_runs, _ = batches.repositories(session, batch.kind, members(batch) & among(Run.id, ids), on_page=True)
    shown = [of_runs[each] if each > 0 else batches.left_out(batch.left_out[-each - 1]) for each in ids]
    return Paged(shown, number, pages, total), sorted({*found, wanted} - {""}, key=natural)


def _listing(session: Session, batch: Batch, asked: Asked) -> Subquery:
    """A row for each run. Those of the list that became no run have their position, negated, for an id."""
    outcome = batches.standing(batch.kind)
    # A CASE would work out each standing twice.
    for stored, shown in OUTCOMES.items():
        outcome = func.regexp_replace(outcome, f"^{stored}$", shown, type_=Text)
    proved = [batches.proofs(session, batch)] if RUN_KINDS[batch.kind].traits.trains else []
    result = func.coalesce(*proved, Run.result, outcome)
    name = func.coalesce(
        Run.submitted["listed_as"].astext, select(Project.key).filter_by(id=Run.project_id).scalar_subquery()
    )
    search, narrowing = asked.search.strip().replace("\0", ""), []
    if asked.trouble:
        narrowing.append(Run.troubles.has_key(asked.trouble.replace("\0", "")))
    for state, reverts in ((asked.pr, False), (asked.revert_pr, True)):
        narrowing += [Run.id.in_(pull_requests.runs_with(state, reverts=reverts))] if state else []
    fits = and_(true(), *narrowing, *([name.icontains(search, autoescape=True)] if search else []))
    named = {"repo": Run.sort_key, "result": result, "outcome": outcome, "fits": fits}
    runs: Select[*tuple[Any, ...]] = select(
        Run.id, *(each.label(key) for key, each in named.items()), Run.usd, *_MEASURES
    )
    runs = runs.where(members(batch))
    if not batch.left_out:
        return runs.subquery()
    cells = [
        (row["repo"], natural(row["repo"]), OUTCOMES.get(row["outcome"], "skipped")) for row in batch.left_out
    ]
    arrays = (literal(list(each), ARRAY(Text)) for each in zip(*cells, strict=True))
    left = func.unnest(*arrays).table_valued("name", "key", "result", with_ordinality="at").render_derived().c
    fits = literal(False) if narrowing else cast(left.name, Text).icontains(search, autoescape=True)
    unmeasured = (cast(null(), each.type) for each in _MEASURES)
    others = select(-left.at, left.key, left.result, left.result, fits, literal(0), *unmeasured)
    return union_all(runs, others).subquery()
