"""What every page is given: who is signed in, and for a POST a form that came from one of our own pages."""

import hmac
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ValidationError

from rsi_api.ledger.access import web_sessions
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import Database
from rsi_api.ledger.tables import Run
from rsi_api.routes.context import Db, count_request, counting_refusals
from rsi_api.web import rendering
from rsi_core.errors import Forbidden

COOKIE = "rsi_session"
Fields = TypeVar("Fields", bound=BaseModel)
Key = Annotated[int | None, Query(ge=1, lt=2**63)]
PageNumber = Annotated[int, Query(ge=1, lt=2**31)]


@dataclass(frozen=True)
class Visit:
    request: Request
    db: Database
    who: Caller
    team: str
    secret: str
    shell: str | None

    @property
    def csrf(self) -> str:
        return hmac.new(self.secret.encode(), b"form", "sha256").hexdigest()

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        return rendering.page(self.request, template, status, **values)

    def go(self, path: str, **query: object) -> Response:
        return RedirectResponse(rendering.link(self.request, path, **query), 303)

    def may_steer(self, owner: str) -> bool:
        """Whether to offer what only a run's or a batch's owner, or a maintainer, may do."""
        return self.who.has("member" if owner == self.who.user else "maintainer")

    def handoff(self, run: Run) -> str | None:
        """The run's saved shell environment, or that of `rsi web` if the run's is gone, as after an idle exit."""
        folder = self.request.app.state.config.handoff_dir
        gone = folder and run.handoff and not (folder / run.handoff).exists()
        return (self.shell or run.handoff) if gone else run.handoff


def _visit(request: Request, db: Db) -> Visit:
    secret = request.cookies.get(COOKIE, "")
    with counting_refusals(request), db.transaction() as session:
        found = web_sessions.find(session, secret)
    token = found.token
    count_request(request, token.id)
    who = Caller(token.id, token.team_id, token.user_name, token.role)
    request.state.visit = visit = Visit(request, db, who, token.team.name, secret, found.handoff)
    return visit


async def _form(request: Request) -> dict[str, str]:
    """A cookie's SameSite does not tell ports or subdomains apart, and these headers do."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if (
        site != "same-origin"
        if site
        else origin and origin.partition("://")[2] != request.headers.get("host")
    ):
        raise Forbidden("This form was sent from another site, so nothing was done.")
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Visitor = Annotated[Visit, Depends(_visit)]
Form = Annotated[dict[str, str], Depends(_form)]


def _poster(visit: Visitor, form: Form) -> Visit:
    if not hmac.compare_digest(form.pop("csrf", "").encode(), visit.csrf.encode()):
        raise Forbidden("This form is not from your session, so nothing was done. Reload its page.")
    return visit


Poster = Annotated[Visit, Depends(_poster)]


def read(fields: type[Fields], form: dict[str, str]) -> Fields:
    try:
        return fields.model_validate(form)
    except ValidationError as error:
        raise RequestValidationError(
            [{**item, "loc": ("body", *item["loc"])} for item in error.errors()]
        ) from None
