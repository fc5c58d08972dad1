"""Reading a form, and answering a refused one with the page that it stood on."""

import re
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import parse_qsl, unquote

from fastapi import Depends, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from rsi_core.errors import Forbidden, RsiError, UsageError

Fields = TypeVar("Fields", bound=BaseModel)
# An address below the dashboard's own that a browser may be led back to.
OWN_PAGE = re.compile(r"((?!enter|sign-)\w+(/\w[\w.%-]*)*)?(\?[\w=&%+.~-]*)?", re.ASCII)
# What is wrong with a field, by pydantic's type of error.
_PROBLEMS = {
    "missing": "must be filled in",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:,.10g}",
    "less_than_equal": "must be at most {le:,.10g}",
    "float_parsing": "must be a number",
    "finite_number": "must be a number",
    "int_parsing": "must be a whole number",
    "string_too_long": "must have at most {max_length:,} characters",
    "literal_error": "must be {expected}",
}


@dataclass(frozen=True)
class Sent:
    # The address of the page that the form stood on, and the form's id there.
    page: str | None
    form: str | None
    csrf: str
    typed: dict[str, str]


@dataclass
class Refusal:
    sent: Sent
    error: RsiError
    # The address that the browser shows, from which the page's links must lead.
    raw_path: bytes
    is_placed: bool = False

    def place(self) -> bool:
        """A form takes the refusal. One that no form takes goes to the top of the page."""
        self.is_placed = True
        return True


async def _sent(request: Request) -> Sent:
    """A cookie's SameSite does not tell ports or subdomains apart, and these headers do."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if (
        site != "same-origin"
        if site
        else origin and origin.partition("://")[2] != request.headers.get("host")
    ):
        raise Forbidden("This form was sent from another site, so nothing was done.")
    typed = dict(parse_qsl((await request.body()).decode(errors="replace")))
    marks = typed.pop("_page", None), typed.pop("_form", None), typed.pop("csrf", "")
    request.state.sent = sent = Sent(*marks, typed)
    return sent


Posted = Annotated[Sent, Depends(_sent)]


async def _typed(sent: Posted) -> dict[str, str]:
    return sent.typed


Form = Annotated[dict[str, str], Depends(_typed)]


def read(fields: type[Fields], form: dict[str, str]) -> Fields:
    """A refusal calls a field by its `title`, which should be its label on the page."""
    try:
        return fields.model_validate(form)
    except ValidationError as error:
        first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not first["loc"]:
        raise UsageError(f"{reason[:1].upper()}{reason[1:]}.")
    name = str(first["loc"][0])
    field = fields.model_fields.get(name)
    label = (field and field.title) or name.replace("_", " ").capitalize()
    if problem := _PROBLEMS.get(first["type"]):
        raise UsageError(f"{label} {problem.format(**first.get('ctx', {}))}.", field=name)
    raise UsageError(f"{label}: {reason}.", field=name)


def sent_with(request: Request) -> Sent | None:
    return getattr(request.state, "sent", None)


def refusal_of(request: Request) -> Refusal | None:
    return request.scope.get("rsi.refusal")


def refuse(request: Request, error: RsiError) -> Response | None:
    """The form's page as it is now, with the refusal. None if the request came from no page of ours."""
    sent = sent_with(request)
    if sent is None or sent.page is None or not OWN_PAGE.fullmatch(page := sent.page.removeprefix("/")):
        return None
    path, _, query = page.partition("?")
    path = f"{request.app.state.config.dashboard_path}/{path}"
    asked = {
        "method": "GET",
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode(),
    }
    refusal = Refusal(sent, error, request.scope["raw_path"])
    return _Forward({**request.scope, **asked, "path_params": {}, "state": {}, "rsi.refusal": refusal})


class _Forward(Response):
    """Answers as the dashboard answers another request."""

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope

    async def __call__(self, _scope: Scope, receive: Receive, send: Send) -> None:
        await self._scope["app"](self._scope, receive, send)
