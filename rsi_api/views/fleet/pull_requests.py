"""The states of a batch's pull requests."""

from typing import get_args

from sqlalchemy import ColumnElement, Select, case, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Adoption, Event, PushedBranch
from rsi_core.wire.views import PullRequestState

_STATE = case(
    (PushedBranch.pr_state != "opening", PushedBranch.pr_state),
    (PushedBranch.pr_state.is_(None), None),
    (PushedBranch.resting_until.is_not(None), "delayed"),
    (PushedBranch.problem.is_not(None), "failed"),
    else_="opening",
).label("state")


def _delivered(reverts: bool) -> Select[int]:
    query = (
        select(Adoption.run_id).join(Adoption.pushed).where(Adoption.events.any(Event.kind == "delivered"))
    )
    return query.where(Adoption.reverts_id.is_not(None) if reverts else Adoption.reverts_id.is_(None))


def runs_with(state: PullRequestState, *, reverts: bool) -> Select[int]:
    """The ids of the runs whose adoption, or whose revert, has a pull request in this state."""
    return _delivered(reverts).where(_STATE.in_([state]))


def counts(session: Session, runs: ColumnElement[bool], *, reverts: bool = False) -> dict[str, int]:
    """The pull requests of these runs' adoptions, or of their reverts, by state."""
    query = _delivered(reverts).join(Adoption.run).where(runs).with_only_columns(_STATE, func.count())
    found = dict(session.execute(query.group_by(_STATE)).all())
    return {name: found[name] for name in get_args(PullRequestState) if name in found}
