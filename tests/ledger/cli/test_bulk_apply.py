"""`rsi bulk apply` at the gate: conflicts, a team's rules, questions, and adoptions as the source."""

import shutil

import pytest

from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.bulk.fleet import bulk, by_name, listed, repository
from tests.cli.terminal import Terminal
from tests.ledger.seeding import LOAD_CHECKS, rollouts_pass_if
from tests.support.teams import Team, audited, control
from tests.trials.scenes import PATH
from tests.web.scenes import Reader, link

RULE = "- Run `make check` before you finish."
APPEND = f'<append path="AGENTS.md">{RULE}</append>'


@pytest.fixture(autouse=True)
def load_checks_pass(worker):
    worker.given |= LOAD_CHECKS


def edits(user, body=APPEND):
    (file := user.folder / "edits.txt").write_text(f"<edits>{body}</edits>")
    return "--edits", file


def has_rule(folder):
    return RULE in (folder / "AGENTS.md").read_text()


def test_a_conflict_and_a_required_trial_each_stop_one_repository(user, ledger):
    old = {"AGENTS.md": "# Rules\n- Run the tests.\n"}
    fits, other = repository(user, "fits", old), repository(user, "other")
    strict = repository(user, "strict", old, requireBetter=True)
    change = edits(user, f'<replace path="AGENTS.md"><old>- Run the tests.</old><new>{RULE}</new></replace>')
    batch = bulk(user, "apply", *change, "--yes", "--strict", listed(user, other, strict, fits), code=1)
    assert batch["counts"] == {"adopted": 1, "failed": 1, "pending": 1}
    assert list(map(has_rule, (fits, other, strict))) == [True, False, False]
    reasons = by_name(bulk(user, "report"), "reason")
    assert reasons["other"].startswith("The change does not fit its files")
    assert reasons["strict"].endswith("Run `rsi trial change --run 2`.")
    assert "adoption 1, written to the working tree" in user.run("bulk", "report").out
    assert bulk(user, "adopt", "--yes", code=3)["refused"][0]["message"] == reasons["strict"]

    reader = Reader(link(ledger.client()))
    for page in ("batches/1", "runs/1", "runs/2", "runs/3"):
        assert "make check" in reader.get(page).text
    user.cwd = fits
    assert [user.run(*command).code for command in (["status"], ["runs"], ["show"], ["export"])] == [0] * 4


def test_a_repeat_takes_the_place_of_a_pending_batch_and_brings_back_what_was_discarded(user):
    folder = repository(user, "shop")
    file = listed(user, "repo,task", f"{folder},One task.", f"{folder},Another.")
    assert bulk(user, "apply", *edits(user), file)["counts"] == {"pending": 1}
    assert not has_rule(folder)
    assert bulk(user, "apply", *edits(user), "--yes", file)["counts"] == {"adopted": 1}
    assert bulk(user, "status", "b1")["counts"] == {"declined": 1}
    (folder / "AGENTS.md").write_text("# shop\n\n- Run `make check` first.\n")
    assert bulk(user, "apply", *edits(user), "--yes", file)["skipped"] == 1
    user.git("checkout", ".", cwd=folder)
    assert bulk(user, "apply", *edits(user), "--yes", file)["counts"] == {"adopted": 1}


def test_an_adoption_is_a_source_until_it_is_reverted(user):
    run = user.json("reflect", *edits(user))
    number = user.json("adopt", "--run", run["run"], "--yes")["adoption"]
    file = listed(user, user.project, folder := repository(user, "shop"))
    batch = bulk(user, "apply", "--adoption", number, "--yes", file)
    assert (batch["counts"], batch["skipped"], has_rule(folder)) == ({"adopted": 1}, 1, True)
    assert batch["reviews"][0]["review"]["warnings"] == [f"no trial has proved adoption {number}"]
    assert "adopted" in user.run("runs").out
    user.json("revert", number)
    (listed_run,) = (each for each in user.json("runs")["runs"] if each["run"] == run["run"])
    assert (listed_run["outcome"], listed_run["reverted"]) == ("adopted", True)
    assert "reverted" in user.run("runs").out
    assert "was reverted" in user.error("bulk", "apply", "--adoption", number, file, code=3)


def test_a_second_person_approves_the_batch_and_the_teams_trial_is_required(user, team):
    user.env["RSI_TOKEN"] = team.token("maintainer", "author")
    file = listed(user, folder := repository(user, "shop"))
    team.set(second_person=True)
    assert "`rsi bulk adopt b1`" in user.error("bulk", "apply", *edits(user), "--yes", file, code=3)
    team.set(require_better=True)
    user.env["RSI_TOKEN"] = team.token("maintainer", "reviewer")
    assert "Your team requires" in bulk(user, "adopt", "--yes", code=3)["refused"][0]["message"]
    assert not has_rule(folder)
    team.set(require_better=False)
    bulk(user, "adopt", "--yes")
    assert has_rule(folder)


def test_the_trial_that_a_report_names_for_a_url_needs_no_checkout(user, worker, team, gitea, monkeypatch):
    # A worker takes a remote's run only if its own process finds the host.
    monkeypatch.setenv("PATH", user.env["PATH"])
    worker.given |= rollouts_pass_if(lambda rules: RULE in rules)
    user.env["RSI_TOKEN"] = team.token()
    gitea.admit(team)
    team.set(require_better=True)
    remote = gitea.repository({"AGENTS.md": "# Rules\n", ".pi/settings.json": "{}\n"})
    tasks = [Task(id=f"t{n}", prompt=f"Weigh {n}.", check="true") for n in range(2)]
    remote.commit({PATH: suite.render(tasks)}, new_branch="stable")
    for twin in ("next", "last"):
        remote.commit({PATH: suite.render(tasks), "AGENTS.md": "# New rules\n"}, new_branch=twin)
    twins = (f"{remote.url},{twin}" for twin in ("next", "last"))
    file = listed(user, "repo,ref", f"{remote.url},stable", repository(user, "folder"), *twins)
    bulk(user, "apply", *edits(user), "--trust", "--yes", "--pr", file, code=3)
    rows = bulk(user, "report")["repositories"]
    for_url, for_folder = (row["reason"].split("`")[-2].split()[1:] for row in rows[:2])

    assert "Go into a checkout of" in user.error(*for_folder, code=2)
    assert "--suite needs a checkout" in user.error(*for_url, "--suite", PATH, code=2)
    assert user.json(*for_url, "--max-rollouts", 20)["verdict"] == "better"
    assert bulk(user, "adopt", "--yes", code=3)["counts"] == {"adopted": 1, "pending": 3}
    assert "better" in remote.pulls()[0]["body"]

    command = "trial", "b1", "--yes", "--max-usd", 50, "--max-rollouts", 20
    assert "needs --trust" in str(bulk(user, *command, code=3)["refused"])
    batch = bulk(user, *command, "--trust", code=3)
    assert batch["trials"]["results"] == {"better": 1}
    assert batch["counts"] == {"adopted": 3, "pending": 1}


def test_one_command_runs_the_required_trials_and_adopts_what_they_prove(user, worker, ledger):
    worker.given |= rollouts_pass_if(lambda rules: RULE in rules or "# level" in rules)
    tasks = suite.render([Task(id=f"t{n}", prompt=f"Weigh {n}.", check="true") for n in range(2)])
    files = {".pi/rsi-suite.toml": tasks}
    shop, level = (repository(user, name, files, requireBetter=True) for name in ("shop", "level"))
    free, bare = repository(user, "free"), repository(user, "bare", requireBetter=True)
    applied = user.run("bulk", "apply", *edits(user), listed(user, shop, level, free, bare))
    assert "requires 3 trials. `rsi bulk trial b1`" in applied.out
    assert applied.out.endswith("next: rsi bulk adopt b1\n")

    asked = user.run("bulk", "trial", "b1", "--yes")
    assert (asked.code, ledger.sql("SELECT 1 FROM runs WHERE kind = 'trial'")) == (3, [])
    assert all(each in asked.err for each in ("There is no suite", "Forecast for 2 runs", "Give --max-usd"))

    command = "trial", "b1", "--yes", "--max-usd", 50, "--max-rollouts", 20
    batch = bulk(user, *command, code=3)
    assert (batch["counts"], batch["trials"]["max_usd"]) == ({"adopted": 1, "pending": 3}, 50)
    assert batch["forecast"]["groups"][0]["each"]["units"][0]["steps"] == 20
    assert list(map(has_rule, (shop, level, free, bare))) == [True, False, False, False]
    results = {"shop": "better", "level": "inconclusive"}
    assert by_name(bulk(user, "report"), "result") == results
    assert "what the trial has shown" in user.run("bulk", "report").out
    page = Reader(link(ledger.client())).get("batches/2").text
    assert ("inconclusive" in page, "what the trial has shown" in page) == (True, True)
    assert "batch b1" in user.error("bulk", "adopt", code=2)
    assert "not from `rsi bulk apply`" in user.error("bulk", "trial", "b2", code=2)

    # An undecided trial gets no second chance, and one that was cut short is not paid for again.
    (bare / ".pi/rsi-suite.toml").write_text(tasks)
    assert bulk(user, *command, "--force", "--max-minutes", 1e-9, code=1)["trials"]["total"] == 1
    again = bulk(user, *command, "--force", code=3)
    refused = {each["repo"]: each["message"] for each in again["refused"]}
    assert again["trials"] is None
    assert "rsi trial --continue" in refused[str(level)]
    assert "was cut short. Run `rsi resume" in refused[str(bare)]


def test_a_terminal_is_asked_once_for_each_group_of_equal_diffs(user):
    alike = [repository(user, name) for name in ("shop", "till")]
    other = repository(user, "other", {"AGENTS.md": "No line end"})
    with Terminal(user, "bulk", "apply", *edits(user), listed(user, alike[0], other, alike[1])) as terminal:
        terminal.expect(r"in 2 repositories\? \[y/N\]")
        terminal.type("y\n")
        terminal.expect(r"in 1 repository\? \[y/N\]")
        terminal.type("n\n")
        terminal.finish()
    assert "This changes 1 file" in terminal.text
    assert list(map(has_rule, (*alike, other))) == [True, True, False]


def test_a_stop_takes_back_the_approvals_that_wait(user, team, ledger):
    user.env["RSI_TOKEN"], client = team.token(), team.client()
    bulk(user, "apply", *edits(user), listed(user, repository(user, "shop")))
    step = client.get("/batches/1/reviews", runs=1)["reviews"]["1"]
    control(ledger, "pause", queue="adopt")
    approval = {"review": step["name"], "files": step["review"]["files"]}
    answer = client.post("/batches/1/approvals", {"approvals": {1: approval, 2: approval}})
    assert (answer["steps"], list(answer["refused"])) == ({"1": "adopt:1"}, ["2"])
    assert bulk(user, "status")["state"] == "running"
    stopped = bulk(user, "stop")
    assert (stopped["state"], stopped["counts"]) == ("done", {"pending": 1})
    client.post("/batches/1/reviews", {"reviews": {1: {}}})
    client.post("/batches/1/stop")
    assert [entry["action"] for entry in audited(ledger)[:2]] == ["review stop", "withdraw"]
    control(ledger, "resume")
    assert bulk(user, "adopt", "--yes")["counts"] == {"adopted": 1}


def test_a_host_starts_once_for_a_harness_its_host_files_its_program_and_a_team(user, worker, ledger):
    worker.given.clear()
    log, pi = user.folder / "starts", user.folder / "pi"
    pi.write_text(f'#!/bin/sh\necho >>{log}\nexec {shutil.which("pi", path=user.env["PATH"])} "$@"\n')
    pi.chmod(0o755)
    worker.shell["PI_RSI_PI_BIN"] = str(pi)
    same = {"AGENTS.md": "# Rules\n"}
    shop, till = (repository(user, name, same) for name in ("shop", "till"))

    def starts_after(*folders):
        assert bulk(user, "apply", *edits(user), listed(user, *folders))["counts"] == {
            "pending": len(folders)
        }
        return log.read_text().count("\n")

    assert starts_after(shop, till, repository(user, "ignoring", same | {".gitignore": "build/\n"})) == 2
    assert starts_after(shop) == 2
    pi.write_text(pi.read_text())
    assert starts_after(shop) == 3
    user.env["RSI_TOKEN"] = Team(ledger).token()
    assert starts_after(shop) == 4


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("", 2, "nothing to apply"),
        ("<append>", 2, "never closed"),
        (f'<append path="AGENTS.md">Use ghp_{"a1B2" * 9}.</append>', 3, "line 1 holds"),
    ],
)
def test_bad_edits_are_refused_before_there_is_a_batch(user, ledger, body, code, said):
    assert said in user.error("bulk", "apply", *edits(user, body), listed(user, user.project), code=code)
    assert ledger.sql("SELECT 1 FROM batches") == []
