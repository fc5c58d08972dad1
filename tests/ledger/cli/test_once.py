"""A run is adopted once, and an approval is delivered only when it is asked for."""

import psycopg
import pytest

from tests.adoption.scenes import FAKE_RULE, at_terminal, fake_run, read, states
from tests.ledger.seeding import LOOPS
from tests.web.scenes import Reader

COPY = """
    WITH approval AS (
        INSERT INTO approvals (team_id, review_id, user_name, files, auto)
        SELECT a.team_id, s.id, 'someone', '[]', false FROM adoptions a JOIN steps s USING (run_id)
        WHERE a.number = %(number)s AND s.kind = 'snapshot' RETURNING id
    )
    INSERT INTO adoptions (
        team_id, number, project_id, run_id, approval_id, reverts_id, label, domain, slug, changes,
        surface_before, surface_after
    )
    SELECT team_id, -number, project_id, run_id, (SELECT id FROM approval), reverts_id, label, domain, slug, changes,
        '', '' FROM adoptions WHERE number = %(number)s
"""


@pytest.fixture(autouse=True)
def seeded(worker):
    worker.given = LOOPS


def in_browser(user, run, query=""):
    reader = Reader(user.json("web")["url"])
    page = reader.approve(reader.get(f"runs/{run['run']}/review{query}"))
    return reader.approve(page) if "Nothing is approved yet" in page.text else page


def test_an_approval_in_the_browser_and_a_yes_in_the_waiting_terminal_make_one_adoption(user, ledger):
    user.settings(verifier=None)
    before, run = user.tree(), fake_run(user)

    done, _ = at_terminal(user, "adopt", answer="y\n", meanwhile=lambda: in_browser(user, run))
    assert (done.code, states(user), read(user).count(FAKE_RULE)) == (0, ["delivered"], 1)

    def copy(number):
        with pytest.raises(
            psycopg.errors.UniqueViolation, match=f"adoption {number} of this run still stands"
        ):
            ledger.sql(COPY % {"number": number})

    copy(number := user.json("status")["adoption"])
    in_browser(user, run, f"?revert={number}")
    copy(undone := user.json("ledger")["adoptions"][0]["adoption"])
    assert user.json("revert", number)["adoption"] == undone
    assert (states(user), user.tree()) == (["delivered", "delivered"], before)


def test_an_approval_that_waits_is_written_by_no_other_command_and_can_be_withdrawn(user):
    user.settings(verifier=None)
    before = user.tree()
    waits, other = fake_run(user, "--k", "2", task="waits"), fake_run(user, task="other")
    in_browser(user, waits)
    (approved,) = user.json("ledger")["adoptions"]
    number, (rival,) = approved["adoption"], {"final0", "final1"} - {approved["label"]}

    done = user.run("adopt", "--yes")
    assert f"`rsi withdraw {number}` takes it back" in done.err
    user.json("revert", user.json("status", other["run"])["adoption"])
    for command in (["revert", number], ["adopt", rival, "--run", waits["run"], "--yes"]):
        assert f"`rsi withdraw {number}`" in user.error(*command, code=3)
    assert (states(user), user.tree()) == (["issued", "delivered", "delivered"], before)

    assert [each["adoption"] for each in user.json("withdraw", number)["withdrawn"]] == [number]
    assert "is withdrawn" in user.error("withdraw", number, code=3)
    assert user.json("adopt", "--run", waits["run"])["adoption"] is None
    in_browser(user, waits)
    assert user.json("decline", waits["run"])["outcome"] == "declined"
    assert (states(user), user.tree()) == (["withdrawn", "delivered", "delivered", "withdrawn"], before)
