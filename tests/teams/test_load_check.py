"""The load check on a shared cluster."""

from rsi_cli.adoption import gate
from tests.support.users import eventually


def test_a_load_check_needs_no_model_connection_and_the_lock_is_kept_while_it_waits(shared, team):
    run = team.ended(team.submit("loop", adopting=True))
    ours = "team_id = (SELECT id FROM teams WHERE name = %s)"
    shared.sql(f"UPDATE runs SET fake = false, connections = '[\"gone\"]' WHERE {ours}", team.name)
    shared.admin.post("/admin/queues/pause", {"queue": "probe", "team": team.name})

    def kept_for_minutes():
        return shared.sql(f"SELECT kept_until > now() + '1 minute' FROM locks WHERE {ours}", team.name)

    client, here = team.client(), {"checkout": "laptop:/shop", "current": team.person().source["surface"]}
    name = client.post(f"/runs/{run['run']}/reviews", here)["name"]
    eventually(lambda: kept_for_minutes() == [(True,)])
    shared.admin.post("/admin/queues/resume")
    assert "pi starts on" in gate.wait(client, run["run"], name)["review"]["evidence"][-1]
    assert kept_for_minutes() == [(False,)]
