from typing import Annotated

from fastapi import APIRouter, Query, Response

from rsi_api.ledger.adoption import adoptions, deliveries, gate, pull_requests, pushes, withdrawals
from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.routes.context import Db, Maintainer, Member, Number, Viewer
from rsi_api.views import lists
from rsi_api.views.gate import gate_step
from rsi_api.views.library import adoption_view, entries, unadopted_lessons
from rsi_core.text.words import slug
from rsi_core.wire.requests import (
    Approval,
    DeliveryReport,
    Found,
    Name,
    PullRequestWish,
    ReviewRequest,
    Tracking,
    Withdrawal,
)
from rsi_core.wire.views import (
    AdoptionView,
    Delivery,
    GateStep,
    LibraryView,
    Remembered,
    Unfinished,
    Withdrawn,
)

router = APIRouter(tags=["adoption"])


@router.post("/runs/{number}/reviews")
def open_review(db: Db, who: Member, number: Number, request: ReviewRequest) -> GateStep:
    with db.transaction() as session:
        return gate_step(session, who, gate.open_review(session, who, number, request))


@router.post("/runs/{number}/approvals")
def approve(db: Db, who: Maintainer, number: Number, approval: Approval) -> GateStep:
    with db.transaction() as session:
        return gate_step(session, who, gate.approve(session, who, number, approval))


@router.post("/runs/{number}/auto-approvals")
def approve_in_auto_mode(db: Db, who: Member, number: Number, approval: Approval) -> GateStep:
    """For what auto mode may do by itself, which a maintainer allowed by turning it on."""
    with db.transaction() as session:
        return gate_step(session, who, gate.approve(session, who, number, approval, auto=True))


@router.post("/runs/{number}/withdrawals")
def withdraw(db: Db, who: Member, number: Number, request: Withdrawal) -> Withdrawn:
    """Take back approvals that are not delivered, and those that build on them."""
    with db.transaction() as session:
        return Withdrawn(withdrawn=withdrawals.withdraw(session, who, number, request))


@router.get("/runs/{number}/steps/{name}")
def step(db: Db, who: Viewer, number: Number, name: Name) -> GateStep:
    with db.transaction() as session:
        return gate_step(session, who, steps.named(session, lifecycle.get(session, who, number), name))


@router.get("/adoptions")
def ledger(
    db: Db, who: Viewer, project: Name | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> dict[str, list[AdoptionView]]:
    with db.transaction() as session:
        return {"adoptions": lists.recent_adoptions(session, who.team_id, project, limit)}


@router.get("/adoptions/unfinished")
def unfinished(db: Db, who: Viewer, checkout: Name) -> Unfinished:
    with db.transaction() as session:
        return deliveries.unfinished(session, who, checkout)


@router.post("/adoptions/tracking")
def track(db: Db, who: Viewer, request: Tracking) -> dict[str, list[Delivery]]:
    with db.transaction() as session:
        return {"steps": pushes.track(session, who, request)}


@router.get("/adoptions/{number}")
def adoption(db: Db, who: Viewer, number: Number) -> AdoptionView:
    with db.transaction() as session:
        return adoption_view(adoptions.get(session, who.team_id, number))


@router.get("/adoptions/{number}/changes")
def changes(db: Db, who: Viewer, number: Number) -> Response:
    """Each file's bytes before and after."""
    with db.transaction() as session:
        return Response(adoptions.get(session, who.team_id, number).changes, media_type="application/json")


@router.post("/adoptions/{number}/delivery")
def begin_delivery(db: Db, who: Member, number: Number, found: Found) -> Remembered:
    """The CLI calls this before it writes. From then on, only that checkout can withdraw the approval."""
    with db.transaction() as session:
        return deliveries.begin(session, who, number, found)


@router.post("/adoptions/{number}/events")
def report(db: Db, who: Member, number: Number, outcome: DeliveryReport) -> AdoptionView:
    with db.transaction() as session:
        return adoption_view(adoptions.report(session, who, number, outcome))


@router.post("/adoptions/{number}/pull-request")
def ask_for_pull_request(db: Db, who: Maintainer, number: Number, wish: PullRequestWish) -> AdoptionView:
    """For a branch that was pushed without one, or whose pull request could not be opened."""
    with db.transaction() as session:
        return adoption_view(pull_requests.ask(session, who, number, wish))


@router.get("/library")
def library(db: Db, who: Viewer, domain: Name | None = None) -> LibraryView:
    within = domain and slug(domain, "project")
    with db.transaction() as session:
        return LibraryView(
            entries=entries(session, who.team_id, within),
            candidates=unadopted_lessons(session, who.team_id, within),
        )


@router.get("/library/adoption")
def entry_adoption(db: Db, who: Viewer, project: Name, entry: Name) -> AdoptionView:
    """The adoption that an entry's name stands for within a project."""
    with db.transaction() as session:
        return adoption_view(adoptions.for_entry(session, who, project, entry))
