"""A trial's pairs, and one pair's two transcripts side by side."""

from collections import Counter
from itertools import zip_longest

from fastapi import APIRouter, Response

from rsi_api.ledger.runs import lifecycle
from rsi_api.routes.context import Number
from rsi_api.views import evidence
from rsi_api.views.runs import summary
from rsi_api.views.suites import pairs
from rsi_api.web.rendering import paginate
from rsi_api.web.visits import Key, PageNumber, Visitor
from rsi_core.errors import NotFound

router = APIRouter(prefix="/runs/{number}/pairs")
_PAIRS_A_PAGE, _CALLS_A_PAGE = 50, 40


@router.get("")
def listed(
    visit: Visitor,
    number: Number,
    trial: str = "",
    task: str | None = None,
    passed: pairs.Passed | None = None,
    pair: Key = None,
    page: PageNumber = 1,
) -> Response:
    """With `pair`, that one. Its neighbours are those that the same filters let through."""
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        every = pairs.of_trial(session, run, trial)
        about = {
            "run": summary(session, run),
            "trial": trial,
            "task": task,
            "passed": passed,
            "is_pruned": run.pruned,
        }
        opened = next((each for each in every if each.number == pair), None)
        names = set(evidence.names(session, run)) if opened else set()
        works = [pairs.work(session, run, side.label, names) for side in opened.sides] if opened else []
    of_task = [each for each in every if task in (None, each.task)]
    chosen = [each for each in of_task if passed in (None, each.passed)]
    if pair is None:
        tally, rows = Counter(each.passed for each in of_task), paginate(chosen, page, _PAIRS_A_PAGE)
        return visit.page("trial/pairs", 200, pairs=rows, tally=tally, **about)
    if opened is None:
        raise NotFound(f"This trial of run {number} has no pair {pair} that counts.")
    calls = list(zip_longest(*(work.trajectory.actions if work.trajectory else () for work in works)))
    return visit.page(
        "trial/pair",
        200,
        pair=opened,
        works=works,
        calls=paginate(calls, page, _CALLS_A_PAGE),
        before=max((each.number for each in chosen if each.number < pair), default=None),
        after=min((each.number for each in chosen if each.number > pair), default=None),
        **about,
    )
