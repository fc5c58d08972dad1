"""What only the API's own process shows."""

import json

from rsi_cli.api.client import Client
from tests.support.ledger import METRICS_TOKEN
from tests.support.teams import ask
from tests.support.users import eventually


def test_the_api_takes_the_token_for_metrics_from_its_settings_and_logs_no_token(shared, team):
    assert ask(shared.url, "GET", "/metrics", METRICS_TOKEN).status == 200
    assert ask(shared.url, "GET", "/v1/me", team.token()).status == 200
    assert team.token() not in shared.api.log.read_text()


def test_a_second_api_slows_a_caller_who_is_too_fast_and_no_other(shared, team, rival, admin):
    api = admin.spawn("serve", "--port=0", "--json", **shared.service_env | {"RSI_REQUESTS_PER_SECOND": "2"})
    url = f"http://127.0.0.1:{json.loads(api.stdout.readline())['port']}"
    for token in (team.token(), "rsi_never_issued"):
        eventually(lambda token=token: 429 in [ask(url, "GET", "/v1/me", token).status for _ in range(5)])
    assert ask(url, "GET", "/v1/me", rival.token()).status == 200
    client = Client(url, team.token(), local=False)
    assert [client.post("/batches")["batch"] for _ in range(5)] == ["b1", "b2", "b3", "b4", "b5"]
