"""Tokens, roles at the gate, and the audit log."""

import hashlib

import psycopg
import pytest

from rsi_core.errors import Forbidden, Refused, Unauthorized
from tests.cli.terminal import Terminal
from tests.ledger.seeding import LOOPS
from tests.support.teams import audited


def test_a_token_is_stored_only_as_its_hash(ledger, team):
    token = team.token()
    assert ledger.sql("SELECT 1 FROM tokens WHERE sha = %s", hashlib.sha256(token.encode()).hexdigest())
    stored = ledger.sql("SELECT t::text FROM tokens t UNION SELECT a::text FROM audit a")
    assert token not in f"{stored} {ledger.admin.get('/admin/tokens')}"


def test_a_token_expires(ledger, team):
    made = ledger.admin.post("/admin/tokens", {"team": team.name, "user": "visitor", "days": 1e-9})
    with pytest.raises(Unauthorized, match="expired"):
        ledger.client(made["token"]).get("/me")


def test_an_admin_cannot_revoke_the_token_in_hand(ledger):
    with pytest.raises(Refused, match="the one that you are using"):
        ledger.admin.post(f"/admin/tokens/{ledger.admin.get('/me')['id']}/revoke")


def test_revoking_a_token_offers_to_stop_its_runs_and_only_those(team, admin, worker):
    leaver = team.person("member")
    number = leaver.client.get("/me")["id"]
    theirs, other = leaver.submit(), team.submit()
    claims = worker.claim_all()

    unasked = admin.json("admin", "token", "revoke", number)
    assert unasked["live_runs"] == [theirs["run"]]
    assert unasked["next"] == f"rsi admin token revoke {number} --stop-runs"
    with pytest.raises(Unauthorized, match="revoked"):
        leaver.status(theirs)

    with Terminal(admin, "admin", "token", "revoke", number) as terminal:
        terminal.expect(r"Stop its 1 live run\?")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert [worker.renew(claim) for claim in claims] == [False, True]
    assert [team.status(run)["outcome"] for run in (theirs, other)] == ["aborted", None]


def test_a_member_stops_and_resumes_only_their_own_runs_and_a_maintainer_anyones(team):
    team.set(slots=0)
    owner, colleague = team.person("member", "owner"), team.client("member", "colleague")
    first, second = owner.submit()["run"], owner.submit()["run"]
    for verb in ("stop", "resume", "decline"):
        with pytest.raises(Forbidden, match="is owner's"):
            colleague.post(f"/runs/{first}/{verb}")
    assert owner.client.post(f"/runs/{first}/stop")["reason"]["message"] == "Stopped by owner."
    assert team.client().post(f"/runs/{second}/stop")["reason"]["message"] == "Stopped by maintainer."


def test_a_member_sees_the_diff_at_the_gate_and_a_second_person_adopts_it(ledger, team, admin, worker):
    worker.given = LOOPS
    team.set(second_person=True)
    admin.settings(verifier=None)
    admin.commit()
    before = admin.tree()

    def rsi(words, *who):
        with worker.working():
            return admin.run(*words.split(), RSI_TOKEN=team.token(*who))

    started = rsi("start --fake tidy up", "member", "author")
    assert (started.code, "+Fake rule 1" in started.out) == (0, True)
    assert "need the role maintainer" in started.err
    # Another token, a higher role or another spelling does not make another person.
    refused = rsi("adopt --yes", "maintainer", "Author")
    assert (refused.code, "someone other than" in refused.err) == (3, True)
    run = team.status({"run": 1})
    with pytest.raises(Forbidden, match="someone other than"):
        team.approve(run, team.client().get("/runs/1/steps/review:2"), "maintainer", "Author")
    assert admin.tree() == before

    assert rsi("adopt --yes", "maintainer", "approver").code == 0
    assert admin.tree() != before
    assert rsi("revert 1", "maintainer", "Author").code == 0
    assert admin.tree() == before
    reverted, adopted = (entry for entry in audited(ledger) if entry["team"] == team.name)
    assert (adopted["user"], adopted["action"], adopted["detail"]["label"]) == (
        "approver",
        "approve",
        "final0",
    )
    assert "AGENTS.md" in [file["path"] for file in adopted["detail"]["files"]]
    assert (reverted["user"], reverted["action"], reverted["detail"]["reverts"]) == ("author", "approve", 1)


@pytest.mark.parametrize("statement", ["UPDATE audit SET action = ''", "DELETE FROM audit", "TRUNCATE audit"])
def test_the_database_keeps_the_audit_log_append_only(ledger, statement):
    with pytest.raises(psycopg.Error, match="append-only"):
        ledger.sql(statement)
