"""What every page is given: who is signed in, and for a POST a form that came from one of our own pages."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from rsi_api.ledger.access import web_sessions
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import Database
from rsi_api.ledger.tables import Run
from rsi_api.routes.context import Db, WritableDb, count_request, counting_refusals
from rsi_api.web import rendering
from rsi_api.web.forms import Posted
from rsi_core.errors import Forbidden

COOKIE = "rsi_session"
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


def _visit(request: Request, db: Db, accounts: WritableDb) -> Visit:
    secret = request.cookies.get(COOKIE, "")
    with counting_refusals(request), accounts.transaction() as session:
        found = web_sessions.find(session, secret)
    token = found.token
    count_request(request, token.id)
    who = Caller(token.id, token.team_id, token.user_name, token.role)
    request.state.visit = visit = Visit(request, db, who, token.team.name, secret, found.handoff)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


async def _poster(visit: Visitor, sent: Posted) -> Visit:
    if not hmac.compare_digest(sent.csrf.encode(), visit.csrf.encode()):
        raise Forbidden("Nothing was done, since this form was from an earlier sign-in. Send it again.")
    return visit


Poster = Annotated[Visit, Depends(_poster)]
