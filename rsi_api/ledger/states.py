"""The states of runs, steps, attempts and adoptions, and the moves between them. Nothing else assigns one.

The schema's CHECK constraints refuse a row whose columns spell no state. An approval has no state of its own: it
follows its `adopt` step, and then its adoption.
"""

from typing import Any, Final

from sqlalchemy import Update, case, func, or_, update

from rsi_api.ledger.tables import Adoption, Attempt, Event, Run, Step
from rsi_core.errors import Refused
from rsi_core.wire.views import UNFINISHED

# The state of an unfinished step, from the end of its run until the run resumes.
SUSPENDED: Final = "held"
_ENDINGS: set[str] = {"probed", "pending", "unchanged", *UNFINISHED}
TRANSITIONS: dict[type, dict[str, set[str]]] = {
    # A run is `in_line` while it waits for its project's lock. Once it is done, its outcome is its state.
    Run: {
        "in_line": {"queued", *_ENDINGS},
        "queued": {"in_line", "running", *_ENDINGS},
        "running": _ENDINGS,
        **{outcome: {"queued"} for outcome in UNFINISHED},
        # A run whose trial ended undecided can be continued.
        "pending": {"adopted", "declined", "queued"},
        # A person can adopt a candidate that was not selected, and a push can arrive after a decline.
        **{outcome: {"adopted", "queued"} for outcome in ("probed", "unchanged")},
        "declined": {"adopted"},
        "adopted": set(),
    },
    Step: {
        "ready": {"running", SUSPENDED, "errored"},
        "running": {"ready", SUSPENDED, "done", "errored"},
        SUSPENDED: {"ready"},
        "errored": {SUSPENDED},
        "done": set(),
    },
    Attempt: {"open": {"done", "errored", "lost", "released", "cancelled"}},
    Adoption: {
        "issued": {"delivered", "abandoned", "withdrawn"},
        "delivered": {"live"},
        # Only for a push, which may turn out to have arrived.
        "abandoned": {"delivered"},
        "withdrawn": {"delivered"},
    },
}
_STATE: dict[type, Any] = {
    Run: case((Run.in_line, "in_line"), else_=func.coalesce(Run.outcome, Run.state)),
    Step: Step.state,
    Attempt: func.coalesce(Attempt.ending, "open"),
}


def move(row: Run | Step | Attempt | Adoption, to: str) -> None:
    """The caller has locked the row's run."""
    now: str
    match row:
        case Run():
            name, now = f"Run {row.number}", "in_line" if row.in_line else row.outcome or row.state
        case Step():
            name, now = f"The step {row.name}", row.state
        case Attempt():
            name, now = "The attempt", row.ending or "open"
        case Adoption():
            name, now = f"Adoption {row.number}", row.state
    is_final = isinstance(row, Adoption) and row.given_up and not row.branch
    if is_final or to not in TRANSITIONS[type(row)].get(now, ()):
        raise Refused(f"{name} is {now}, so it cannot become {to}.")
    if isinstance(row, Adoption):
        row.events.append(Event(team_id=row.team_id, kind=to))
        return
    for column, value in _columns(type(row), to).items():
        setattr(row, column, value)


def move_all(table: type[Run] | type[Step] | type[Attempt], to: str) -> Update:
    """The same move as a statement, for the caller to narrow. It passes over the rows that cannot make the move."""
    able = (_STATE[table] == now for now, allowed in TRANSITIONS[table].items() if to in allowed)
    return update(table).where(or_(*able)).values(_columns(table, to))


def _columns(table: type, to: str) -> dict[str, Any]:
    if table is Attempt:
        return {"ending": to}
    if table is Step:
        return {"state": to, "recorded": None} if to == SUSPENDED else {"state": to}
    if to in _ENDINGS:
        return {"state": "done", "outcome": to, "in_line": False, "ended_at": func.now()}
    if to in ("adopted", "declined"):
        return {"outcome": to}
    live = {"state": "running" if to == "running" else "queued", "in_line": to == "in_line"}
    return live | dict.fromkeys(("outcome", "reason", "hold", "ended_at"))
