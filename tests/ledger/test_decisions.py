"""Approving, declining, stopping and resuming from the dashboard."""

import json

import pytest

from rsi_api.ledger.runs import attempts
from rsi_core.errors import Unavailable
from rsi_core.text import advice
from tests.history.scenes import SCRIPT, change, history, lesson, load
from tests.support.teams import ask
from tests.web.scenes import CHECKOUT, Reader, link, pending


@pytest.fixture
def working(worker):
    """The worker takes the steps that pages wait for."""
    with worker.working():
        yield


@pytest.mark.usefixtures("working")
def test_an_approval_holds_only_for_the_hashes_and_warnings_shown_and_only_once(ledger, team):
    pending(team, "maintainer", "author")
    team.set(second_person=True)
    author, lead = Reader(link(team.client("maintainer", "author"))), Reader(link(team.client()))
    shown = lead.get("runs/1/review")
    action, fields = shown.form("approve")
    assert "needs a second person" in author.first.text
    assert author.post(action, fields | author.first.form("sign-out")[1]).status == 403

    files = json.loads(fields["files"])
    for altered in ({"files": json.dumps(files[:1])}, {"warnings": "[]"}):
        assert "Nothing is approved yet" in lead.approve(shown, **altered).text
    assert team.client().get("/adoptions")["adoptions"] == []

    assert "Approved by maintainer" in lead.approve(shown).text
    assert "Approved by maintainer" in lead.submit(shown, "approve").text
    (entry,) = [each for each in ledger.admin.get("/admin/audit")["entries"] if each["team"] == team.name]
    assert (entry["action"], entry["detail"]["files"]) == ("approve", files)

    # Another member's checkout is not theirs to report on.
    assert (
        ask(ledger.url, "POST", "/v1/adoptions/1/events", team.token("member"), {"event": "delivered"}).status
        == 403
    )
    team.client().post("/adoptions/1/events", {"event": "abandoned"})
    assert ledger.admin.get("/admin/audit")["entries"][0]["action"] == "abandon"
    assert "has changed in a way that the cluster has not seen" in lead.approve(shown).text
    team.review({"run": 1, "repo": None}, checkout=CHECKOUT)
    after = lead.get("runs/1/review")
    team.set(require_better=True)
    refused = lead.approve(after).text
    assert ("requires that a trial" in refused, "rsi trial" in refused) == (True, False)
    assert "declined" in lead.submit(lead.get("runs/1/decline"), "dialog").text
    assert team.status({"run": 1})["outcome"] == "declined"


def test_an_imported_adoption_is_shown_as_hearsay_and_reverted_only_in_a_checkout(team):
    lessons = [lesson(cue=f"parcel {number}") for number in range(21)]
    load(team.client(), "shop", history({"changes": [change(SCRIPT, None, b"weigh\n")], "lessons": lessons}))
    lead = Reader(link(team.client()))
    assert "This run was imported by maintainer" in lead.get("runs/1").text
    adopted, undoing = lead.get("runs/1/review"), lead.get("runs/1/review?revert=1")
    assert ("+weigh" in adopted.text, "what its export says" in adopted.text) == (True, True)
    assert ("\N{MINUS SIGN}weigh" in undoing.text, "Run rsi revert 1 there" in undoing.text) == (True, True)
    assert 'id="approve"' not in adopted.source + undoing.source
    forged = lead.first.form("sign-out")[1] | {"files": "[]", "warnings": "[]"}
    assert {lead.post(page.url, forged).status for page in (adopted, undoing)} == {409}

    load(team.client(), "shop", history({"changes": [], "lessons": [lesson(cue="a later run")]}))
    newest = lead.get("project/library?key=shop")
    oldest = lead.get(*(url for url in newest.links if "before=" in url))
    assert [page.text.count("Weigh it first") for page in (newest, oldest)] == [20, 2]


def test_a_member_stops_and_resumes_only_their_own_run(team):
    run = team.person("member").submit()
    owner, other = Reader(link(team.client("member"))), Reader(link(team.client("member", "other")))
    assert other.post("runs/1/stop").status == 403
    stopped = owner.submit(owner.get("runs/1"), 'id="stop"')
    assert "Stopped by member" in stopped.text
    assert other.post("runs/1/resume").status == 403
    assert "The cap in dollars must be more than 0." in owner.submit(stopped, "resume", max_usd="-1").text
    assert [owner.submit(stopped, "resume", max_usd="7.5", max_minutes="").status for _ in "12"] == [200, 200]
    ended = team.ended(run)
    assert (ended["outcome"], ended["caps"]["maxUsd"]) == (
        "probed",
        {"value": 7.5, "source": "the dashboard"},
    )


def test_auto_mode_is_turned_on_by_a_maintainer_and_off_by_any_member(team):
    team.client().post("/project/mode", {"project": "shop", "mode": "review"})
    lead, member = Reader(link(team.client())), Reader(link(team.client("member")))
    assert member.post("project/mode?key=shop&mode=auto").status == 403
    lead.submit(lead.get("project/mode?key=shop"), "dialog")
    assert team.client().get("/project", project="shop")["mode"] == "auto"
    assert "review mode" in member.submit(member.get("project?key=shop"), "mode=review").text


def test_a_reason_and_a_note_need_no_terminal_on_a_page_but_the_task_stays_as_it_was_typed(team, worker):
    team.submit(task=advice.CHECK_SUITE)
    # The last becomes the reason, and the others notes.
    for _ in range(attempts.MAX_ATTEMPTS):
        worker.ledger.sql("UPDATE steps SET not_before = now()")
        worker.fail(worker.claim(), Unavailable(f"It cannot be fetched. {advice.TRUST}"))
    status, page = team.status({"run": 1}), Reader(link(team.client())).get("runs/1")
    assert all("--trust" in said for said in (status["reason"]["message"], status["notes"][-1]))
    assert ("Trust this repository" in page.text, "--trust" in page.source) == (True, False)
    assert advice.CHECK_SUITE in page.text
