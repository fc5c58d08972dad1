"""What monitors ask of the API, and its limits on requests."""

import io
import secrets

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rsi_cli.api.client import Client
from rsi_core.errors import TooLarge, Unauthorized
from rsi_core.limits import MAX_REQUEST_BYTES, MAX_SNAPSHOT_BYTES
from tests.support.ledger import METRICS_TOKEN
from tests.support.teams import SLOTS, ask


def test_the_metrics_show_queues_and_requests_to_a_token_that_can_do_nothing_else(ledger, team):
    team.set(slots=0)
    team.status(team.submit())
    families = text_string_to_metric_families(ask(ledger.url, "GET", "/metrics", METRICS_TOKEN).text)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert (samples["rsi_queue_depth", "probe"], samples["rsi_queue_slots", "probe"]) == (1, SLOTS)
    assert samples["rsi_queue_holds", "probe"] == 0
    assert samples["rsi_request_seconds_count", "/v1/runs/{number}", "200"] >= 1
    assert ask(ledger.url, "GET", "/v1/me", METRICS_TOKEN).status == 401


def test_the_openapi_page_loads_nothing_from_elsewhere(ledger):
    page = ask(ledger.url, "GET", "/docs").text
    assert ("swagger-ui" in page, "://" in page) == (True, False)
    assert "/v1/runs" in ask(ledger.url, "GET", "/openapi.json").json["paths"]


def test_a_request_that_is_too_large_is_refused_however_it_is_sent(ledger, team):
    with pytest.raises(TooLarge):
        team.client().post("/runs", {"task": "x" * 3 * MAX_REQUEST_BYTES})
    in_pieces = iter([b" " * MAX_REQUEST_BYTES, b"{}"])
    assert ask(ledger.url, "POST", "/v1/runs", team.token(), in_pieces).status == 413
    announced = {"Content-Length": str(MAX_SNAPSHOT_BYTES + 1)}
    assert ask(ledger.url, "PUT", f"/v1/blobs/{'0' * 64}", team.token(), **announced).status == 413


def test_a_refusal_that_comes_before_the_end_of_an_upload_reaches_the_user(ledger):
    with pytest.raises(Unauthorized):
        Client(ledger.url, "rsi_unknown", local=False).put(f"/blobs/{'0' * 64}", io.BytesIO(bytes(2**26)))


def test_malformed_requests_are_the_callers_error_and_never_the_clusters(ledger, team):
    team.set(slots=0)
    team.submit()
    here = {"checkout": "x", "current": "0" * 64}
    for token, method, path, body in [
        (team.token(), "GET", f"/runs/{2**63}", None),
        (team.token(), "GET", "/runs/1/evidence/%00", None),
        (team.token(), "GET", "/runs/", None),
        (team.token(), "DELETE", "/runs/1", None),
        (team.token(), "POST", "/runs", b"\xff{"),
        (team.token(), "POST", "/runs", team.person().body(batch=7)),
        (team.token(), "POST", "/runs/1/reviews", here | {"revert": 10**30}),
        (ledger.admin_token, "POST", "/admin/teams", {"name": "../up"}),
        (ledger.admin_token, "POST", "/admin/teams", {"name": "x", "monthly_usd": float("nan")}),
        (ledger.admin_token, "POST", "/admin/teams", {"name": "x", "git_hosts": ["example.test/group"]}),
        (ledger.admin_token, "POST", "/admin/tokens", {"team": team.name, "user": "a\0\ud800"}),
        (ledger.admin_token, "POST", "/admin/models", {"name": "\ud800", "calls": 1}),
        (ledger.admin_token, "POST", "/admin/workers/drain", {"name": "\0"}),
        (ledger.admin_token, "POST", "/admin/queues/stop", {"taem": team.name}),
        (ledger.admin_token, "POST", "/admin/queues/stop", {"team": ""}),
        (ledger.admin_token, "POST", "/admin/queues/stop", {"batch": 1}),
        (ledger.admin_token, "POST", "/admin/queues/stop", {"user": "nobdy"}),
        (ledger.admin_token, "POST", "/admin/queues/stop", {"team": team.name, "user": "admin"}),
    ]:
        answer = ask(ledger.url, method, f"/v1{path}", token, body)
        assert answer.json["error"]["code"] in ("usage", "not_found"), (path, answer)
    assert ledger.admin.get("/admin/queues")["holds"] == []


def test_a_name_too_long_for_an_index_is_refused_and_not_taken_for_an_outage(team):
    name = "".join(chr(0x4E00 + secrets.randbelow(20_000)) for _ in range(2000))

    with pytest.raises(TooLarge):
        team.client().post("/runs", team.person().body(project=name))
