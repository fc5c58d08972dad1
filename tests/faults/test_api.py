"""API processes that are many, or die."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psycopg

from rsi_cli.api.client import Client
from tests.support.users import eventually


def test_several_apis_make_one_run_of_a_submission_even_if_one_dies_with_it(shared, submitter):
    other, token = shared.serve(), submitter.client.token
    clients = [submitter.client, Client(other.url, token, local=False)]

    def post_to_both(bodies):
        with ThreadPoolExecutor(8) as pool:
            sent = [pool.submit(client.post, "/runs", body) for body in bodies for client in clients]
        return sorted(int(each.result()["run"]) for each in sent)

    assert post_to_both([submitter.body() for _ in range(4)]) == [1, 1, 2, 2, 3, 3, 4, 4]

    # One is recorded but its answer is never read, and one is cut off in its transaction.
    recorded, cut_off = submitter.body(), submitter.body()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    one, two = (HTTPConnection(other.url.removeprefix("http://")) for _ in range(2))
    with closing(one), closing(two), psycopg.connect(shared.database_url) as blocker:
        one.request("POST", "/v1/runs", json.dumps(recorded), headers)
        eventually(lambda: shared.sql("SELECT 1 FROM runs WHERE key = %s", recorded["key"]))
        blocker.execute("LOCK TABLE artifacts")
        two.request("POST", "/v1/runs", json.dumps(cut_off), headers)
        eventually(lambda: shared.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        other.kill()

    again = [submitter.client.post("/runs", body)["run"] for body in (recorded, cut_off, cut_off)]
    assert again == ["5", "6", "6"]
    assert len(submitter.client.get("/runs")["runs"]) == 6
