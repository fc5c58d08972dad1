from fastapi import APIRouter

from rsi_api.ledger.access import teams
from rsi_api.ledger.runs import batches
from rsi_api.routes.context import Config, Db, Member, Viewer
from rsi_api.views.batches import report, view
from rsi_core.errors import Forbidden
from rsi_core.wire.batches import BatchView, NewBatch, Report, Retry
from rsi_core.wire.requests import BatchNumber

router = APIRouter(prefix="/batches", tags=["batches"])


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
def latest(db: Db, who: Viewer) -> BatchView:
    with db.transaction() as session:
        return view(session, batches.latest(session, who))


@router.get("/{number}")
def status(db: Db, who: Viewer, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        return view(session, teams.batch(session, who.team_id, number))


@router.get("/{number}/report")
def full_report(db: Db, who: Viewer, number: BatchNumber) -> Report:
    with db.transaction() as session:
        return report(session, teams.batch(session, who.team_id, number))


@router.post("/{number}/stop")
def stop(db: Db, who: Member, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        return view(session, batches.stop(session, who, number))


@router.post("/{number}/retry")
def retry(db: Db, who: Member, number: BatchNumber, request: Retry) -> Retried:
    retried = batches.retry(db, who, number, request)
    with db.transaction() as session:
        return Retried(**view(session, teams.batch(session, who.team_id, number)), retried=retried)


@router.post("/{number}/decline")
def decline(db: Db, who: Member, number: BatchNumber) -> BatchView:
    with db.transaction() as session:
        return view(session, batches.decline(session, who, number))
