"""Signing in, by a link or with a token, and signing out."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from rsi_api.ledger.access import tokens, web_sessions
from rsi_api.routes.context import Db, WritableDb, counting_refusals
from rsi_api.web import rendering
from rsi_api.web.forms import OWN_PAGE, Form, Posted
from rsi_api.web.visits import COOKIE, Visitor

router = APIRouter()


@router.get("/enter")
def enter(request: Request, db: WritableDb, key: str = "") -> Response:
    with counting_refusals(request), db.transaction() as session:
        secret, secure = web_sessions.redeem(session, key)
        web_sessions.end(session, request.cookies.get(COOKIE, ""))
    return _signed_in(request, secret, secure, "")


@router.get("/sign-in")
def door(visit: Visitor, onward: str = "") -> Response:
    """Whoever is not signed in gets the form, as on every page."""
    return visit.go(_own(onward))


@router.post("/sign-in")
def sign_in(request: Request, db: Db, form: Form, onward: str = "") -> Response:
    secure = request.headers.get("origin", "").startswith("https:")
    with counting_refusals(request), db.transaction() as session:
        who = tokens.authenticate(session, form.get("token", "").strip())
        secret = web_sessions.begin(session, who.token_id, secure, None)
        web_sessions.end(session, request.cookies.get(COOKIE, ""))
    return _signed_in(request, secret, secure, _own(onward))


@router.post("/sign-out")
def sign_out(request: Request, db: Db, _from_our_site: Posted) -> Response:
    """Ends the browser's present session, even from a page of an earlier one."""
    response = RedirectResponse(rendering.link(request, ""), 303)
    if secret := request.cookies.get(COOKIE):
        with db.transaction() as session:
            web_sessions.end(session, secret)
        response.set_cookie(COOKIE, "", 0, path=None)
    return response


@router.get("/pulse")
def pulse(_visit: Visitor) -> Response:
    """Asked by a page that is being read, so that the local cluster does not think itself idle."""
    return Response(status_code=204)


def _own(address: str) -> str:
    return address if OWN_PAGE.fullmatch(address) else ""


def _signed_in(request: Request, secret: str, secure: bool, path: str) -> Response:
    response = RedirectResponse(rendering.link(request, path), 303)
    # Without a path, the browser takes the folder of this address, as it sees that through any proxy.
    lifetime = int(web_sessions.LIFETIME.total_seconds())
    response.set_cookie(COOKIE, secret, lifetime, path=None, secure=secure, httponly=True, samesite="lax")
    return response
