"""The dashboard as an application of its own, with its own headers and its own way to show an error."""

import re
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rsi_api.web import forms, rendering
from rsi_api.web.pages import (
    batches,
    cluster,
    evidence,
    fleet,
    harness,
    inbox,
    pairs,
    projects,
    review,
    runs,
    signing,
    starting,
)
from rsi_core.errors import RsiError, Unauthorized

PAGES = (signing, inbox, runs, pairs, evidence, review, projects, harness, starting, batches, fleet, cluster)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def attach(api: FastAPI, explain: Callable[[Request, Exception], RsiError]) -> None:
    """`explain` says what a caller may be told of an error."""
    web = FastAPI(openapi_url=None, redirect_slashes=False)
    web.state, local = api.state, api.state.config.local
    for module in PAGES:
        web.include_router(module.router)
    web.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    def show_error(request: Request, raised: Exception) -> Response:
        if isinstance(raised, HTTPException) and raised.status_code == 405 and request.method == "GET":
            return RedirectResponse(rendering.link(request, _page_above(request)), 303)
        error = explain(request, raised)
        if isinstance(error, Unauthorized):
            return rendering.page(
                request, "sign_in", error.status, error=error, local=local, sent=forms.sent_with(request)
            )
        if refusal := forms.refusal_of(request):
            # The form's page cannot be shown either.
            error, refusal.is_placed = refusal.error, True
        return forms.refuse(request, error) or rendering.page(request, "error", error.status, error=error)

    for kind in (RsiError, RequestValidationError, HTTPException, Exception):
        web.add_exception_handler(kind, show_error)
    api.mount(api.state.config.dashboard_path, _with_headers(web))

    @api.get("/", include_in_schema=False)
    @api.get("/web", include_in_schema=False)
    def redirect_to_dashboard() -> Response:
        if local:
            return PlainTextResponse("This is a local rsi cluster. `rsi web` opens its dashboard.\n")
        return RedirectResponse("web/", 303)


def _page_above(request: Request) -> str:
    """Where to go from a form's address, which stays in the browser's bar after a refusal."""
    found = re.match(r"/[^/]+/(\w+(/b?\d+)?)/", request.scope["path"])
    return found[1] if found else ""


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS | {"Cache-Control": "no-cache" if "etag" in headers else "no-store"})
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve
