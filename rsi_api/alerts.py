"""The webhook that warns when a cap is nearly spent, or a scheduled batch is worse than the one before."""

import base64
import json
import logging
import urllib.request
from http.client import HTTPException
from urllib.parse import unquote_to_bytes, urlsplit

from rsi_api.ledger.database import Database
from rsi_api.ledger.money import alerts

_TIMEOUT_SECONDS = 10
log = logging.getLogger(__name__)


def send_due(database: Database, url: str) -> None:
    with database.transaction() as session:
        due = alerts.claim_due(session)
    for alert in due:
        try:
            _post(url, json.dumps(alert.body).encode())
        except (OSError, HTTPException) as error:
            log.warning("the webhook did not take a warning, and will be tried again: %s", error)
            continue
        with database.transaction() as session:
            alerts.mark_delivered(session, alert)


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
