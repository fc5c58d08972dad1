"""The webhook that warns when a cap is nearly spent: once per cap, size and period, and until it is heard."""

import base64
import json
import logging
import urllib.request
from datetime import date, timedelta
from http.client import HTTPException
from urllib.parse import unquote_to_bytes, urlsplit

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.database import Database
from rsi_api.ledger.money import quotas
from rsi_api.ledger.tables import Alert, Team
from rsi_core.text import dollars

WARN_AT = 0.8
RETRY, GIVE_UP = timedelta(seconds=30), timedelta(days=1)
_TIMEOUT_SECONDS = 10
log = logging.getLogger(__name__)


def send_due(database: Database, url: str) -> None:
    with database.transaction() as session:
        _consider(session, None, quotas.daily_cap(session), quotas.spent_today(session), quotas.TODAY)
        for team in session.scalars(select(Team).where(Team.monthly_usd.is_not(None)).order_by(Team.id)):
            _consider(
                session, team.name, team.monthly_usd, quotas.spent_this_month(session, team.id), quotas.MONTH
            )
        # Moving the time on is the claim, so of several API processes only one sends.
        due = update(Alert).where(Alert.due_at <= func.now(), Alert.created_at > func.now() - GIVE_UP)
        alerts = session.scalars(due.values(due_at=func.now() + RETRY).returning(Alert)).all()
    for alert in alerts:
        try:
            _post(url, json.dumps(alert.body).encode())
        except (OSError, HTTPException) as error:
            log.warning("the webhook did not take a warning, and will be tried again: %s", error)
            continue
        with database.transaction() as session:
            session.execute(update(Alert).where(Alert.key == alert.key).values(due_at=None))


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET that has no body, and the warning would pass for delivered."""

    def redirect_request(self, *_args: object, **_kwargs: object) -> None:
        return None


def _post(url: str, body: bytes) -> None:
    address, headers = urlsplit(url), {"Content-Type": "application/json"}
    login, _, host = address.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {base64.b64encode(unquote_to_bytes(login)).decode()}"
    request = urllib.request.Request(address._replace(netloc=host).geturl(), body, headers)
    urllib.request.build_opener(_NoRedirect).open(request, timeout=_TIMEOUT_SECONDS).close()


def _consider(
    session: Session, team: str | None, cap: float | None, spent: float, since: ColumnElement[date]
) -> None:
    if not cap or spent < round(WARN_AT * cap, 9):
        return
    who, period = (f"The team {team}", "this month") if team else ("The cluster", "today")
    body = {
        "text": f"rsi: {who} has spent {dollars(spent)} of its {dollars(cap)} for {period}.",
        "team": team,
        "cap_usd": cap,
        "spent_usd": spent,
    }
    key = func.concat(f"{team or '*'} {cap} ", since)
    session.execute(insert(Alert).values(key=key, body=body, due_at=func.now()).on_conflict_do_nothing())
