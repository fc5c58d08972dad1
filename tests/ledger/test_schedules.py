"""What a tick obeys, what people may do to a schedule, and the warning about a batch that is worse."""

import csv
import random
from datetime import UTC, datetime, timedelta

import pytest

from rsi_api import alerts, scheduler
from rsi_core.errors import Forbidden, NotFound, Refused, UsageError
from rsi_core.evidence.friction import Friction
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.steps import Identified
from tests.support.clock import Clock
from tests.support.plans import PINNED, probed
from tests.support.teams import audited, control, remote
from tests.teams.git_hosts import HttpHost
from tests.teams.listeners import Webhook

HOST = "git.example.test"


@pytest.fixture
def tick(ledger):
    """Lets minutes pass, and has the API do its round. The clock is ahead, so that new steps are ready."""
    clock = Clock(ledger, datetime.now(UTC).replace(second=1) + timedelta(minutes=10))
    for database in (ledger.database, ledger.worker_database):
        database.engine.dispose()

    def passing(minutes=1):
        clock.set(clock.moment + timedelta(minutes=minutes))
        scheduler.attend(ledger.database)

    return passing


def add(team, *who, repositories=1, **fields):
    team.set(git_hosts=[HOST])
    urls = (f"https://{HOST}/r{number}" for number in range(repositories))
    members = [{"repo": url, "project": url, "source": remote(url)["source"]} for url in urls]
    batch = {"task": "tidy up", "max_usd": 5, "members": members} | fields
    return team.client(*who).post("/schedules", {"cron": "* * * * *", "batch": batch})


def fates(team, position=0):
    """Newest first."""
    ticks = team.client().get("/schedules")["schedules"][position]["ticks"]
    return [each["batch"] or each["skipped"] for each in ticks]


def test_a_tick_never_overlaps_the_last_batch_and_only_one_missed_tick_is_made_up_for(team, tick):
    add(team, "member")
    tick(0)
    assert fates(team) == []
    tick(), tick(0), tick()
    assert fates(team) == ["Batch b1 had not ended.", "b1"]
    batch = team.client().post("/batches/b1/stop")
    assert (batch["user"], batch["max_usd"], batch["total"]) == ("member", 5, 1)

    tick(600)
    made_up, missed, *earlier = fates(team)
    assert (made_up, "missed every tick from this one until" in missed, len(earlier)) == ("b2", True, 2)
    team.client().post("/batches/b2/stop")
    team.client().post("/batches/b1/retry", {"stopped": True})
    tick()
    assert fates(team)[0] == "Batch b1 had not ended."
    team.client().post("/batches/b1/stop")
    tick(-1), team.client().post("/schedules/s1/pause"), team.client().post("/schedules/s1/resume"), tick()
    assert fates(team)[:2] == ["Batch b1 had not ended.", "b2"], (
        "the clock was set back, and a tick came twice"
    )


def test_a_tick_obeys_pauses_drains_quotas_and_its_owners_token(ledger, team, rival, tick):
    add(team, "member"), add(rival)
    for verb, scope, said in (("pause", {"user": "member"}, "is paused"), ("drain", {}, "is draining")):
        control(ledger, verb, team=team.name, **scope)
        tick()
        assert f"The probe queue {said}: admin" in fates(team)[0]
        control(ledger, "resume")
    assert fates(rival)[-1] == "b1"

    add(team, kind="lint", max_usd=None)
    team.set(monthly_usd=0)
    tick()
    assert ("has spent its $0.00" in fates(team)[0], fates(team, 1)) == (True, ["b1"])
    team.set(monthly_usd=None, storage_mb=0)
    tick()
    assert "Your team stores" in fates(team)[0]
    team.set(storage_mb=None)

    ledger.admin.post(f"/admin/tokens/{team.client('member').get('/me')['id']}/revoke")
    tick()
    assert "The token of member is revoked" in fates(team)[0]
    assert team.client().get("/schedules")["schedules"][0]["obstacle"] == fates(team)[0]
    assert team.client().post("/schedules/s1/resume")["user"] == "maintainer"
    tick()
    assert team.client().get(f"/batches/{fates(team)[0]}")["user"] == "maintainer"
    tick(91 * 24 * 60)
    assert "is expired" in ledger.sql("SELECT skipped FROM ticks ORDER BY due DESC")[0][0]


def test_a_tick_that_meets_an_error_is_skipped_once_and_holds_up_no_other(team, rival, tick, caplog):
    # No index can hold this name.
    name = "".join(map(chr, random.Random(1).sample(range(0x4E00, 0x9FFF), 2000)))
    add(team, members=[{"repo": name, "project": "shop"} | remote(f"https://{HOST}/shop")]), add(rival)
    tick(), tick(0)
    assert (["has met an error" in fate for fate in fates(team)], fates(rival)) == ([True], ["b1"])
    assert caplog.text.count("could not attend") == 1


def test_only_its_owner_or_a_maintainer_changes_a_schedule_and_each_change_is_audited_once(
    ledger, team, rival, tick
):
    add(team, "member")
    for client, error in ((team.client("member", "colleague"), Forbidden), (rival.client(), NotFound)):
        for action in ("pause", "resume", "remove"):
            with pytest.raises(error):
                client.post(f"/schedules/s1/{action}")
    assert rival.client().get("/schedules") == {"schedules": []}

    own = team.client("member")
    assert [own.post("/schedules/s1/pause")["state"] for _ in range(2)] == ["paused"] * 2
    tick(5), own.post("/schedules/s1/resume"), own.post("/schedules/s1/resume"), tick(0)
    assert fates(team) == []
    by_hand = own.post("/batches")
    tick()
    assert (fates(team), own.get("/batches/latest")["batch"]) == (["b2"], by_hand["batch"])
    team.client().post("/schedules/s1/remove"), own.post("/schedules/s1/remove"), tick()
    with pytest.raises(NotFound):
        own.post("/schedules/s1/resume")
    assert (own.get("/schedules"), ledger.sql("SELECT count(*) FROM ticks")) == ({"schedules": []}, [(1,)])
    assert add(team)["schedule"] == "s2"
    changes = [(each["user"], each["action"]) for each in audited(ledger) if "schedule" in each["action"]]
    assert changes[:0:-1] == [
        *(("member", f"schedule {action}") for action in ("add", "pause", "resume")),
        ("maintainer", "schedule remove"),
    ]


def test_what_would_fail_at_every_tick_is_refused_at_once(ledger, team, monkeypatch):
    member = {"repo": "shop", "project": "shop"}
    for fields, error, said in (
        ({"max_usd": None}, UsageError, "needs a cap"),
        ({"kind": "loop"}, UsageError, "must be one of"),
        ({"task": ""}, UsageError, "task is empty"),
        ({"members": [member | {"source": team.person().source}]}, UsageError, "is a folder"),
        (
            {"members": [member | remote("https://elsewhere.test/shop")]},
            Forbidden,
            "may not use the git host",
        ),
    ):
        with pytest.raises(error, match=said):
            add(team, **fields)
    monkeypatch.setattr(ledger.app.state.config, "local_token", "set on the local cluster")
    with pytest.raises(Refused, match="exits when it is idle"):
        add(team)


def test_a_score_that_falls_is_reported_once_and_an_outage_neither_warns_nor_hides_it(
    ledger, team, worker, admin, tick
):
    tasks = Identified(suite="same", harness="", tasks=list("abcdefgh"))

    def play(result):
        """The suite's packing is left out, by giving each run a suite that no step reads."""
        ledger.sql("UPDATE runs SET submitted = submitted || jsonb_build_object('suite', repeat('0', 64))")
        if result is None:
            worker.fail(worker.claim(), UsageError("The remote is down."))
        worker.work(snapshot=PINNED, identify=tasks, score=result)
        tick(0)

    def warnings():
        return [(body["batch"], body["since"]) for (body,) in ledger.sql("SELECT body FROM alerts")]

    add(team, kind="score", fake="valid")
    for result in (probed(True), None, None):
        tick(), play(result)
    assert warnings() == []
    assert (
        team.client().get("/batches/b2/changes", since="b1")["uncompared"][0]["reason"] == "in b2 it errored"
    )

    team.client().post("/batches/b3/retry")
    play(probed(False)), tick(0)
    assert warnings() == [("b3", "b1")]
    (worse,) = team.client().get("/batches/b3/changes", since="b1")["worse"]
    assert (worse["before"], worse["after"]) == ([8, 8], [0, 8])
    slip = Friction(error="no such program: make", times=1, call="make", said="")
    tick(), play(probed(False))
    assert (fates(team)[0], warnings()) == ("b4", [("b3", "b1")])
    tick(), play(probed(False).model_copy(update={"friction": [slip]}))
    assert sorted(warnings()) == [("b3", "b1"), ("b5", "b4")]
    assert team.client().get("/batches/b5/report")["draft"] is None
    assert "no editor may see" in admin.run("bulk", "draft", "b5", RSI_TOKEN=team.token()).err


def linted(*paths):
    found = {"kind": "missing-path", "line": 1, "message": "It is gone.", "hosts": ["pi"]}
    return Linted(findings=[found | {"path": path} for path in paths])


def test_the_outage_of_one_repository_hides_no_regression_and_repeats_no_warning(ledger, team, worker, tick):
    def play(*results):
        tick()
        for claim in [worker.claim() for _ in results]:
            if result := results[int(claim.run.submitted["project"][-1])]:
                worker.finish(claim, result)
            else:
                worker.fail(claim, UsageError("The remote is down."))
        tick(0)
        return sorted((body["batch"], body["since"]) for (body,) in ledger.sql("SELECT body FROM alerts"))

    add(team, kind="lint", repositories=2)
    play(linted(), linted())
    assert play(None, linted("a")) == play(linted(), linted("a")) == [("b2", "b1")]
    play(None, linted("a"))
    assert play(linted("b"), linted("a")) == [("b2", "b1"), ("b5", "b3")]


def test_two_rows_for_one_project_are_both_compared(team, worker):
    member = {"repo": "shop", "project": "shop", "source": remote(f"https://{HOST}/shop")["source"]}
    for first in (linted(), linted("a")):
        team.client().post("/batches", {"kind": "lint", "members": [member] * 2})
        claims = sorted((worker.claim(), worker.claim()), key=lambda claim: claim.run.id)
        worker.finish(claims[0], first), worker.finish(claims[1], linted())
    changes = team.client().get("/batches/b2/changes", since="b1")
    assert (changes["compared"], changes["is_worse"]) == (2, True)


def test_a_scheduled_lint_from_the_command_line_to_the_webhook(ledger, worker, admin, tick):
    def push(rule):
        admin.write("AGENTS.md", f"# Rules\n\n- {rule}\n"), admin.commit()
        admin.git("push", bare, "HEAD")
        tick(60), worker.work(), tick(0)

    admin.git("clone", "--bare", admin.project, bare := admin.folder / "shop.git")
    with HttpHost(admin.folder) as host, Webhook() as webhook:
        host.public = {"shop.git"}
        ledger.admin.post("/admin/teams/admin", {"git_hosts": [host.url]})
        listed = admin.write("../list", f"\ufeffRepo\r\n{host.url}/shop.git\r\n")
        added = admin.json("schedule", "add", "lint", "--cron", "@hourly", "--timezone", "asia/tokyo", listed)
        assert [(each["schedule"], each["timezone"]) for each in added["schedules"]] == [("s1", "Asia/Tokyo")]
        push("Read `scripts/old.py` first.")
        push("Read `scripts/new.py` first.")
        for _ in range(2):
            tick(0), alerts.send_due(ledger.database, webhook.url)

        (warning,) = webhook.taken
        assert "Batch b2 is worse than b1: 1 new, 0 worse, 1 fixed" in warning["text"]
        assert "`scripts/new.py` does not exist" in warning["regressions"][0]["what"]
        shown = admin.run("schedule", "list").out
        assert "JST  started b2, worse than b1" in shown
        assert shown.endswith("next: rsi bulk report b2 --since b1\n")
        report = admin.json("bulk", "report", "--since", "b1")
        assert (report["batch"], report["changes"]["new"]) == ("b2", warning["regressions"])
        for form, heading in (("table", "Fixed or better:"), ("markdown", "## Fixed or better")):
            assert (
                "scripts/old.py"
                in admin.run("bulk", "report", "--since=b1", "--format", form).out.split(heading)[1]
            )
        rows = csv.DictReader(
            admin.run("bulk", "report", "b2", "--since=b1", "--format=csv").out.splitlines()
        )
        assert [row["change"] for row in rows] == ["new", "fixed"]
        assert "not earlier" in admin.run("bulk", "report", "b1", "--since", "b2").err

        # The next batches go by the team's rights as they are then.
        admin.json("schedule", "remove", "s1")
        ledger.admin.post("/admin/teams/admin", {"trusted_repos": [f"{host.url}/*"]})
        admin.json("schedule", "add", "probe", "--cron", "@hourly", "--fake", listed, "tidy", "up")
        rows = []
        for policy in ({}, {"git_hosts": []}, {"git_hosts": [host.url], "trusted_repos": []}):
            ledger.admin.post("/admin/teams/admin", policy)
            tick(60), worker.work(probe=probed(True))
            rows += ledger.admin.get(f"/batches/{len(rows) + 3}/report")["repositories"]
        assert rows[0]["result"] == "passed"
        assert ["may not use the git host" in rows[1]["reason"], "a stranger's" in rows[2]["reason"]] == [
            True
        ] * 2

        admin.json("schedule", "pause", "S2")
        admin.json("schedule", "add", "suite", "run", "--cron=@hourly", "--fake", "--repeats=2", listed)
        admin.json("schedule", "add", "evolve", "--cron=@hourly", "--fake", "--max-rollouts=40", listed)
        tick(60)
        started = (
            "SELECT kind, submitted #> '{scoring,repeats}', submitted #> '{evolution,max_rollouts}' FROM runs"
        )
        assert ledger.sql(f"{started} WHERE batch > 5 ORDER BY id") == [
            ("score", 2, None),
            ("evolve", None, 40),
        ]


def test_a_folder_the_local_cluster_and_a_task_are_refused(admin):
    command = ("schedule", "add", "lint", "--cron", "@daily", admin.write("../list", ".\n"))
    assert "is not a git URL" in admin.run(*command).err
    refused, listed = (admin.run(*each, RSI_URL="local") for each in (command, ("schedule", "list")))
    assert (refused.code, listed.code) == (3, 0)
    assert "exits when it is idle" in refused.err
    assert listed.out.strip() in refused.err
    task = admin.run("schedule", "the", "nightly", "job")
    assert (task.code, "rsi start schedule the nightly job" in task.err) == (2, True)
