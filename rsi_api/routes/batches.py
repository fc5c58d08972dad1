from typing import Annotated

from fastapi import APIRouter, Query

from rsi_api.ledger.access import teams
from rsi_api.ledger.adoption import batch_gate
from rsi_api.ledger.database import Snapshot
from rsi_api.ledger.runs import batches
from rsi_api.routes.context import Config, Db, Maintainer, Member, Viewer
from rsi_api.views.fleet import changes
from rsi_api.views.fleet.batch_gate import reviews
from rsi_api.views.fleet.batches import report, view
from rsi_core.errors import Forbidden
from rsi_core.limits import MAX_GATE_RUNS
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.wire.batches import Approvals, BatchView, GateSteps, NewBatch, Report, Retry, ReviewRequests
from rsi_core.wire.changes import Changes
from rsi_core.wire.requests import BatchNumber
from rsi_core.wire.views import GateStep

router = APIRouter(prefix="/batches", tags=["batches"])
RunNumbers = Annotated[str, Query(pattern=rf"^[0-9]{{1,9}}(,[0-9]{{1,9}}){{0,{MAX_GATE_RUNS - 1}}}$")]


class Retried(BatchView):
    retried: int


@router.post("")
def submit(db: Db, who: Member, config: Config, new: NewBatch) -> BatchView:
    """Submit a run for each member, as bulk work. More can join through `batch` in a submission."""
    # A local cluster's workers do not check addresses, so only the machine's own user may name them.
    if config.local and not who.has("admin"):
        raise Forbidden("On a local cluster, a batch needs the role admin.")
    with db.transaction() as session:
        return view(session, batches.submit(session, who, new))


@router.get("/latest")
def latest(db: Db, who: Viewer, like: BatchNumber | None = None) -> BatchView:
    """With `like`, the newest batch that repeats that one."""
    with db.transaction() as session:
        if like is not None:
            return view(session, changes.latest_like(session, teams.batch(session, who.team_id, like)))
        return view(session, batches.latest(session, who))


@router.get("/{number}")
def status(db: Db, who: Viewer, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        return view(session, teams.batch(session, who.team_id, number))


@router.get("/{number}/report")
def full_report(db: Db, who: Viewer, number: BatchNumber) -> Report:
    with db.transaction() as session:
        return report(session, teams.batch(session, who.team_id, number))


@router.get("/{number}/changes")
def changes_since(db: Db, who: Viewer, number: BatchNumber, since: BatchNumber) -> Changes:
    with db.transaction(slow=True) as session:
        batch, earlier = (teams.batch(session, who.team_id, each) for each in (number, since))
        return changes.since(session, batch, earlier)


@router.post("/{number}/stop")
def stop(db: Db, who: Member, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        applies = RUN_KINDS[batches.stop(session, who, number).kind].traits.applies
    if applies:
        batch_gate.halt(db, who, number)
    return status(Snapshot(db), who, number)


@router.post("/{number}/reviews")
def open_reviews(db: Db, who: Member, number: BatchNumber, request: ReviewRequests) -> GateSteps:
    """Open the gate for some of its runs. The batch is `running` until their reviews and load checks have ended."""
    return batch_gate.open_reviews(db, who, number, request)


@router.get("/{number}/reviews")
def newest_reviews(
    db: Db, who: Viewer, number: BatchNumber, runs: RunNumbers
) -> dict[str, dict[str, GateStep]]:
    """`runs` are numbers, with commas between them."""
    with db.transaction() as session:
        batch = teams.batch(session, who.team_id, number)
        return {"reviews": reviews(session, who, batch, [int(run) for run in runs.split(",")])}


@router.post("/{number}/approvals")
def approve(db: Db, who: Maintainer, number: BatchNumber, request: Approvals) -> GateSteps:
    """Each approval names one run's review, with its files and hashes."""
    return batch_gate.approve(db, who, number, request)


@router.post("/{number}/retry")
def retry(db: Db, who: Member, number: BatchNumber, request: Retry) -> Retried:
    retried = batches.retry(db, who, number, request)
    return Retried(**status(Snapshot(db), who, number), retried=retried)


@router.post("/{number}/decline")
def decline(db: Db, who: Member, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        return view(session, batches.decline(session, who, number))
