"""Signing in, by a link or with a token, and signing out."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from rsi_api.ledger.access import tokens, web_sessions
from rsi_api.routes.context import Db, counting_refusals
from rsi_api.web import rendering
from rsi_api.web.visits import COOKIE, Form, Poster, Visitor

router = APIRouter()
_OWN_PAGE = re.compile(r"(runs|projects?|batches|cluster)(/\w[\w.-]*)*(\?[\w=&%+.~-]*)?", re.ASCII)


@router.get("/enter")
def enter(request: Request, db: Db, key: str = "") -> Response:
    with counting_refusals(request), db.transaction() as session:
        secret, secure = web_sessions.redeem(session, key)
    return _signed_in(request, secret, secure, "")


@router.post("/sign-in")
def sign_in(request: Request, db: Db, form: Form, onward: str = "") -> Response:
    secure = request.headers.get("origin", "").startswith("https:")
    with counting_refusals(request), db.transaction() as session:
        who = tokens.authenticate(session, form.get("token", "").strip())
        secret = web_sessions.begin(session, who.token_id, secure, None)
    return _signed_in(request, secret, secure, onward if _OWN_PAGE.fullmatch(onward) else "")


@router.post("/sign-out")
def sign_out(visit: Poster) -> Response:
    with visit.db.transaction() as session:
        web_sessions.end(session, visit.secret)
    response = visit.go("")
    response.set_cookie(COOKIE, "", 0, path=None)
    return response


@router.get("/pulse")
def pulse(_visit: Visitor) -> Response:
    """Asked by a page that is being read, so that the local cluster does not think itself idle."""
    return Response(status_code=204)


def _signed_in(request: Request, secret: str, secure: bool, path: str) -> Response:
    response = RedirectResponse(rendering.link(request, path), 303)
    # Without a path, the browser takes the folder of this address, as it sees that through any proxy.
    lifetime = int(web_sessions.LIFETIME.total_seconds())
    response.set_cookie(COOKIE, secret, lifetime, path=None, secure=secure, httponly=True, samesite="lax")
    return response
