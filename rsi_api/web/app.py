"""The dashboard as an application of its own, with its own headers and its own way to show an error."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rsi_api.web import rendering
from rsi_api.web.pages import batches, cluster, evidence, inbox, projects, review, runs, signing
from rsi_core.errors import RsiError, Unauthorized

PAGES = (signing, inbox, runs, evidence, review, projects, batches, cluster)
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
        error = explain(request, raised)
        template = "sign_in" if isinstance(error, Unauthorized) else "error"
        return rendering.page(request, template, error.status, error=error, local=local)

    for kind in (RsiError, RequestValidationError, HTTPException, Exception):
        web.add_exception_handler(kind, show_error)
    api.mount(api.state.config.dashboard_path, _with_headers(web))

    @api.get("/", include_in_schema=False)
    @api.get("/web", include_in_schema=False)
    def redirect_to_dashboard() -> Response:
        if local:
            return PlainTextResponse("This is a local rsi cluster. `rsi web` opens its dashboard.\n")
        return RedirectResponse("web/", 303)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS | {"Cache-Control": "no-cache" if "etag" in headers else "no-store"})
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve
