"""What the command line makes of approvals, reverts and withdrawals in the dashboard."""

from urllib.parse import quote

import pytest

from tests.adoption.scenes import states
from tests.ledger.seeding import LOAD_CHECKS
from tests.loading.scenes import declare, put, skill
from tests.reflection.scenes import RULE, corrected, edits_file, failing
from tests.support.recording import write_trouble
from tests.web.scenes import Reader, link


@pytest.fixture
def member(user, team):
    user.env["RSI_TOKEN"] = team.token("member")
    return user


def test_a_member_delivers_with_one_command_all_that_a_maintainer_approved(team, member, worker):
    worker.given = LOAD_CHECKS
    write_trouble(member), corrected(member)
    member.json("reflect", "--no-model")
    lead, untouched = Reader(link(team.client())), member.tree()
    for label in ("skill0", "rule0"):
        undecided = lead.get("runs/1/review")
        assert f"Review {label}" in undecided.text
        page = lead.approve(undecided)
        # Both change AGENTS.md, so the second has to be seen again, on top of the first.
        if label == "rule0":
            assert "Nothing is approved yet" in page.text
            page = lead.approve(page)
        assert f"cd {member.project} && rsi adopt {label} --run 1" in page.text
    assert "Approved, not yet delivered" in lead.get("").text
    assert member.tree() == untouched

    assert "`rsi adopt skill0 --run 1`" in member.error("adopt", "rule0", code=3)
    assert member.tree() == untouched
    assert member.json("adopt")["adoption"] == "2"
    rules = (member.project / "AGENTS.md").read_text()
    assert (RULE in rules, "build_prices.py" in rules) == (True, True)
    assert team.status({"run": 1})["outcome"] == "adopted"

    failing(member, 4), failing(member, 5)
    member.json("report")
    (revert,) = [url for url in lead.get("").links if "revert=" in url]
    assert "2 regressed" in lead.get("").text
    key = quote(team.status({"run": 1})["project"])
    history = lead.get(f"project?key={key}").source
    assert (history.count('<line class="mark adoption"'), history.count("<circle")) == (4, 4)
    assert "nothing has borne it out yet" in lead.get(f"project/library?key={key}").text

    undoing = lead.get(revert)
    assert "Later sessions2 regressed" in undoing.text
    again = lead.approve(undoing)
    assert "Nothing is approved yet" in again.text
    assert "&& rsi revert 1" in lead.approve(again).text
    assert member.json("adopt")["reverts"] == "1"
    rules = (member.project / "AGENTS.md").read_text()
    assert (RULE in rules, "build_prices.py" in rules) == (True, False)
    assert "Regressed" not in lead.get("").text


def test_a_withdrawal_takes_with_it_what_builds_on_it_and_stops_a_step_that_waits(
    ledger, team, member, worker
):
    worker.given = LOAD_CHECKS
    write_trouble(member), corrected(member)
    member.json("reflect", "--no-model")
    lead, untouched = Reader(link(team.client())), member.tree()
    first = lead.approve(lead.get("runs/1/review?label=skill0"))
    lead.approve(lead.approve(lead.get("runs/1/review?label=rule0")))
    stranger = Reader(link(team.client("member", "other")))
    assert 'id="withdraw"' not in stranger.get(first.url).source
    assert stranger.post(first.form("withdraw")[0]).status == 403

    assert "also withdraws what builds on it: rule0 of run 1." in lead.get(first.url).text
    lead.submit(first, "withdraw")
    page = lead.submit(first, "withdraw")
    assert page.status == 200
    assert ("withdrawn before its delivery" in page.text, 'id="approve"' in page.source) == (True, True)
    assert states(member) == ["withdrawn", "withdrawn"]
    assert "not yet delivered" not in lead.get("").text

    run = team.status({"run": 1})
    review = team.review(run, label="rule0", checkout=member.json("ledger")["adoptions"][0]["checkout"])
    ledger.admin.post("/admin/queues/pause", {"team": team.name, "queue": "adopt"})
    approval = {"review": review["name"], "files": review["review"]["files"]}
    step = team.client().post("/runs/1/approvals", approval)["name"]
    assert 'id="withdraw"' in lead.get("runs/1/review?label=rule0").source
    (taken,) = member.json("withdraw")["withdrawn"]
    assert (taken["label"], taken["adoption"]) == ("rule0", None)
    assert team.client().get(f"/runs/1/steps/{step}")["error"]["message"] == "member withdrew the approval."
    ledger.admin.post("/admin/queues/resume", {"team": team.name})
    assert (len(states(member)), member.tree()) == (2, untouched)
    logged = [
        each["action"] for each in ledger.admin.get("/admin/audit")["entries"] if each["team"] == team.name
    ]
    assert logged.count("withdraw") == 3


def test_a_file_edited_after_the_approval_leads_to_a_new_review_from_the_checkout(team, member, worker):
    worker.given = LOAD_CHECKS
    corrected(member)
    member.json("reflect", "--no-model")
    lead, rules = Reader(link(team.client())), member.project / "AGENTS.md"
    lead.approve(lead.get("runs/1/review"))
    rules.write_text(f"Written by hand.\n{rules.read_text()}")
    assert "`rsi adopt rule0 --run 1` reviews the files as they are now" in member.error("adopt", code=3)
    assert 'id="approve"' not in lead.get("runs/1/review").source

    member.run("adopt", "rule0", "--run", 1)
    assert "Approved by maintainer" in lead.approve(lead.get("runs/1/review")).text
    member.json("adopt")
    assert ("Written by hand." in rules.read_text(), RULE in rules.read_text()) == (True, True)


def test_the_dashboard_checks_a_skill_with_the_checkouts_own_settings(team, member):
    put(member.cwd, {".claude/skills/prices/SKILL.md": skill("prices")})
    declare(member, skills=["../.claude/skills"])
    member.json("reflect", "--edits", edits_file(member, {".pi/skills/prices/SKILL.md": skill("prices")}))
    lead = Reader(link(team.client()))
    assert "loads .claude/skills/prices/SKILL.md in its place" in lead.approve(lead.get("runs/1/review")).text
