"""Approving, reverting, declining and resuming from the dashboard, and what the command line makes of it."""

import json
from urllib.parse import quote, urlsplit

import pytest

from tests.adoption.scenes import states
from tests.history.scenes import SCRIPT, change, history, lesson, load
from tests.loading.scenes import declare, put, skill
from tests.reflection.scenes import RULE, corrected, edits_file, failing
from tests.support.recording import write_trouble
from tests.support.users import User
from tests.teams.scenes import ask
from tests.web.scenes import Reader, link, pending


@pytest.fixture
def member(site, team, model, tmp_path):
    with User(site, model, tmp_path) as someone:
        someone.env["RSI_TOKEN"] = team.token("member")
        yield someone


def test_a_member_delivers_with_one_command_all_that_a_maintainer_approved(team, member):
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


def test_a_withdrawal_takes_with_it_what_builds_on_it_and_stops_a_step_that_waits(site, team, member):
    write_trouble(member), corrected(member)
    member.json("reflect", "--no-model")
    lead, untouched = Reader(link(team.client())), member.tree()
    first = lead.approve(lead.get("runs/1/review?label=skill0"))
    lead.approve(lead.approve(lead.get("runs/1/review?label=rule0")))
    stranger = Reader(link(team.client("member", "other")))
    assert 'id="withdraw"' not in stranger.get(first.url).source
    assert stranger.post(first.form("withdraw")[0]).status == 403

    page = lead.submit(first, "withdraw")
    assert ("so are the later ones" in page.text, 'id="approve"' in page.source) == (True, True)
    assert states(member) == ["withdrawn", "withdrawn"]
    assert "not yet delivered" not in lead.get("").text

    run = team.status({"run": 1})
    review = team.review(run, label="rule0", checkout=member.json("ledger")["adoptions"][0]["checkout"])
    site.admin.post("/admin/queues/pause", {"team": team.name, "queue": "adopt"})
    approval = {"review": review["name"], "files": review["review"]["files"]}
    step = team.client().post("/runs/1/approvals", approval)["name"]
    assert 'id="withdraw"' in lead.get("runs/1/review?label=rule0").source
    (taken,) = member.json("withdraw")["withdrawn"]
    assert (taken["label"], taken["adoption"]) == ("rule0", None)
    assert team.client().get(f"/runs/1/steps/{step}")["error"]["message"] == "member withdrew the approval."
    site.admin.post("/admin/queues/resume", {"team": team.name})
    assert (len(states(member)), member.tree()) == (2, untouched)
    logged = [
        each["action"] for each in site.admin.get("/admin/audit")["entries"] if each["team"] == team.name
    ]
    assert logged.count("withdraw") == 3


def test_the_dashboard_checks_a_skill_with_the_checkouts_own_settings(team, member):
    put(member.cwd, {".claude/skills/prices/SKILL.md": skill("prices")})
    declare(member, skills=["../.claude/skills"])
    member.json("reflect", "--edits", edits_file(member, {".pi/skills/prices/SKILL.md": skill("prices")}))
    lead = Reader(link(team.client()))
    assert "loads .claude/skills/prices/SKILL.md in its place" in lead.approve(lead.get("runs/1/review")).text


def test_an_approval_holds_only_for_the_hashes_and_warnings_shown_and_only_once(site, team):
    pending(team, "maintainer", "author")
    team.set(second_person=True)
    author, lead = Reader(link(team.client("maintainer", "author"))), Reader(link(team.client()))
    shown = lead.get("runs/1/review")
    action, fields = shown.form("approve")
    assert "needs a second person" in author.first.text
    assert author.post(action, fields | author.first.form("sign-out")[1]).status == 403

    files = json.loads(fields["files"])
    for altered in ({"files": json.dumps(files[:1])}, {"warnings": "[]"}):
        assert "said=changed" in lead.approve(shown, **altered).url
    assert team.client().get("/adoptions")["adoptions"] == []

    assert "Approved by maintainer" in lead.approve(shown).text
    assert "waits for rsi adopt final0 --run 1" in lead.submit(shown, "approve").text
    (entry,) = [each for each in site.admin.get("/admin/audit")["entries"] if each["team"] == team.name]
    assert (entry["action"], entry["detail"]["files"]) == ("approve", files)

    # Another member's checkout is not theirs to report on.
    assert (
        ask(site.url, "POST", "/v1/adoptions/1/events", team.token("member"), {"event": "delivered"}).status
        == 403
    )
    team.client().post("/adoptions/1/events", {"event": "abandoned"})
    assert "rsi adopt final0 --run 1" in (after := lead.get("runs/1/review")).text
    team.set(require_better=True)
    assert "requires that a trial" in lead.approve(after).text
    assert "Declined" in lead.submit(lead.get("runs/1/decline"), "dialog").text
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


def test_a_member_stops_and_resumes_only_their_own_run(site, team):
    site.admin.post("/admin/queues/pause", {"team": team.name})
    run = team.person("member").submit()
    owner, other = Reader(link(team.client("member"))), Reader(link(team.client("member", "other")))
    assert other.post("runs/1/stop").status == 403
    stopped = owner.submit(owner.get("runs/1"), 'id="stop"')
    assert "Stopped by member" in stopped.text
    site.admin.post("/admin/queues/resume", {"team": team.name})
    assert other.post("runs/1/resume").status == 403
    assert "max_usd" in owner.submit(stopped, "resume", max_usd="-1").text
    owner.submit(stopped, "resume", max_usd="7.5", max_minutes="")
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


def test_on_the_local_cluster_a_run_keeps_its_shell_or_else_gets_that_of_rsi_web(user, cluster):
    remote = user.folder / "remote.git"
    user.settings(verifier=None), user.commit(), user.git("clone", "--bare", user.project, remote)
    run = user.json("start", "--fake", "--repo", remote, "tidy up")
    reader = Reader(user.json("web")["url"])

    def shell():
        return cluster.sql("SELECT handoff FROM runs WHERE number = %s", int(run["run"]))[0][0]

    own = shell()
    pushed = reader.approve(reader.get(f"runs/{run['run']}/review"))
    assert f"pushed to the branch rsi/{run['run']}" in pushed.text
    assert "Fake rule" in user.git("show", f"rsi/{run['run']}:AGENTS.md", cwd=remote)
    assert shell() == own

    adoption = user.until(run, lambda status: (status["reflector"] or "").startswith("wrote"))["adoption"]
    # As an idle cluster does when it exits.
    (cluster.home / "handoff" / own).unlink()
    assert "Reverted by" in reader.approve(reader.get(f"runs/{run['run']}/review?revert={adoption}")).text
    assert "Fake rule" not in user.git("show", f"rsi/{run['run']}:AGENTS.md", cwd=remote)
    assert shell() not in (own, None)

    # No other server on this machine can learn the path, and so none is sent the cookie.
    (cookie,) = reader.cookies
    assert f"{cookie.path}/" == urlsplit(reader.home).path != "/web/"
    assert cookie.path not in (door := reader.get("/")).source + door.url
    assert "rsi web" in door.text
