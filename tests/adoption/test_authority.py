"""Nothing but an approval of the exact bytes leads to an adoption, and the record of one stays."""

import psycopg
import pytest

from rsi_api.dispatch import WAKE_TASK, celery_app
from rsi_core.errors import Refused
from tests.adoption.scenes import fake_run, states
from tests.support.users import eventually


def send_forged_messages(cluster, run, files):
    approval = {"run": run, "review": "review:1", "files": files}
    with celery_app(cluster.setting("RSI_REDIS_URL")) as app, app.connection() as connection:
        for name, args in [(WAKE_TASK, ["adopt"]), (WAKE_TASK, [approval]), ("rsi.adopt", [approval])] * 2:
            app.send_task(name, args=args, queue="adopt", connection=connection)
        eventually(lambda: connection.default_channel.client.llen("adopt") == 0)


def test_forged_and_repeated_messages_change_nothing_and_the_record_is_append_only(user, cluster):
    user.settings(verifier=None)
    before, client = user.tree(), cluster.client()
    run = fake_run(user)["run"]
    files = user.json("adopt")["review"]["files"]

    def approve(review="review:1", files=files):
        return client.post(f"/runs/{run}/approvals", {"review": review, "files": files})

    send_forged_messages(cluster, run, files)
    for forged in ([], files[:1], *([{**files[0], key: "0" * 64}, *files[1:]] for key in files[0])):
        with pytest.raises(Refused, match="does not name the files"):
            approve(files=forged)
    with pytest.raises(Refused, match="does not name the files"):
        approve(review="compose:final0")

    # Even a step put straight into the database finds no approval to act on.
    cluster.sql(
        "INSERT INTO steps (team_id, run_id, name, kind, queue, bulk, given, state, failures)"
        " SELECT s.team_id, run_id, 'adopt:2', 'adopt', queue, bulk, given || '{\"kind\": \"adopt\"}', 'ready', 0"
        " FROM steps s JOIN runs r ON r.id = run_id WHERE number = %s AND name = 'review:2'",
        int(run),
    )
    error = eventually(lambda: client.get(f"/runs/{run}/steps/adopt:2")["error"])
    assert error["message"] == "Nobody has approved this change."
    assert (states(user), user.tree()) == ([], before)

    assert approve()["name"] == approve()["name"]
    adoption = user.json("adopt")["adoption"]
    assert user.tree() != before
    user.json("revert", adoption)

    send_forged_messages(cluster, run, files)
    assert approve()["adoption"] == adoption
    client.post(f"/adoptions/{adoption}/events", {"event": "delivered"})
    with pytest.raises(Refused, match="cannot become abandoned"):
        client.post(f"/adoptions/{adoption}/events", {"event": "abandoned"})
    assert user.json("adopt")["adoption"] is None
    assert (states(user), user.tree()) == (["delivered", "delivered"], before)

    for table in ("approvals", "adoptions", "adoption_events"):
        for statement in ("UPDATE {} SET team_id = team_id", "DELETE FROM {}", "TRUNCATE {} CASCADE"):
            with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
                cluster.sql(statement.format(table))
