"""A batch from its list to its report."""

import csv
import io

import pytest

from rsi_cli.demo.messages import Call, Reply
from tests.bulk.fleet import bulk, by_name, listed, remote, repository
from tests.support.recording import taking
from tests.support.scripts import never_stopping
from tests.support.users import eventually


def test_each_repository_keeps_its_settings_and_one_that_cannot_be_reached_fails_alone(user):
    own = remote(user, "own", verifier="false", maxUsd=7)
    bare, told, late = (remote(user, name) for name in ("bare", "told", "late"))
    folder, dirty = repository(user, "folder"), repository(user, "dirty")
    (dirty / "unsaved.txt").write_text("x")
    user.git("init", "--bare", empty := user.folder / "empty.git")
    rows = [own, bare, f"{told};false", folder, dirty, empty, f"{late};;later", user.folder / "gone", bare]
    file = listed(user, "\ufeffRepo;Verifier;Ref", *rows)

    dry = bulk(user, "probe", "--dry-run", "--trust", file, "--repo-max-usd", 0.5, "tidy up", code=1)

    assert (dry["counts"], dry["skipped"], dry["max_usd"]) == ({"ok": 4, "failed": 3}, 1, 8.5)

    batch = bulk(user, "probe", file, "--fake", "--verifier", "true", "tidy", "up", "--dry-run")

    assert (batch["task"], batch["total"], batch["counts"]) == (
        "tidy up --dry-run",
        7,
        {"probed": 4, "failed": 3},
    )
    report = bulk(user, "report")
    assert by_name(report, "result") == {
        "own.git": "failed",
        "told.git": "failed",
        "bare.git": "passed",
        "folder": "passed",
        "dirty": "errored",
        "late.git": "errored",
        "gone": "errored",
        "empty.git": "skipped",
    }
    assert "unsaved.txt" in by_name(report, "reason")["dirty"]
    assert by_name(report, "harness_size")["folder"] == len("# folder\n")

    user.git("branch", "later", cwd=late)
    again = bulk(user, "retry", batch["batch"])

    assert (again["retried"], again["counts"]) == (1, {"probed": 5, "failed": 2})
    assert user.json("runs")["runs"] == []


def test_a_bad_row_or_a_missing_cap_submits_nothing(user):
    before = user.cluster.sql("SELECT count(*) FROM batches")
    good = repository(user, "good", maxUsd=3)

    assert "line 2" in user.error("bulk", "probe", listed(user, good, "what is this"), "tidy up", code=2)
    file = listed(user, good, remote(user, "other"))
    assert "up to $5.00. Give --max-usd" in user.error("bulk", "probe", file, "tidy up", code=3)
    assert user.cluster.sql("SELECT count(*) FROM batches") == before


def test_the_report_ranks_friction_by_repositories_and_its_cells_stay_text(user, model):
    formula = '=HYPERLINK("x")|<b>: error'
    scripts = {"a": "no-such-runner", "b": "no-such-runner", "c": f"echo '{formula}'; exit 1"}
    file = listed(user, *(remote(user, name, {"test.sh": text}) for name, text in scripts.items()))

    def script(request):
        again = len(request.turns) < 3 and all("HYPERLINK" in turn.result for turn in request.turns)
        return Reply(calls=[Call("bash", {"command": 'eval "$(cat test.sh)"'})]) if again else Reply("Done.")

    model.script = script
    with file.open() as stdin:
        assert user.run("bulk", "probe", "--max-usd", 1, "-", "run the tests", stdin=stdin).code == 0

    report = bulk(user, "report")
    assert [(group["error"], group["repositories"], group["times"]) for group in report["friction"]] == [
        ("bash: no such program: no-such-runner", 2, 2),
        ("bash: =HYPERLINK('x')|<b>: error", 1, 3),
    ]
    assert (by_name(report, "turns"), by_name(report, "tool_errors")["c.git"]) == (
        {"a.git": 2, "b.git": 2, "c.git": 4},
        3,
    )
    assert sum(by_name(report, "usd").values()) == pytest.approx(model.usd)

    def printed(*args):
        return user.run("bulk", "report", *args).out

    assert [row["turns"] for row in csv.DictReader(io.StringIO(printed("--format", "csv")))] == [
        "2.0",
        "2.0",
        "4.0",
    ]
    assert (
        list(csv.DictReader(io.StringIO(printed("--format", "csv", "--friction"))))[1]["said"]
        == f"'{formula}"
    )
    assert r'| \=HYPERLINK("x")\|\<b\>: error |' in printed("--format", "markdown")
    assert "2 repos  2 times  bash: no such program" in printed()


def test_the_report_shows_failures_that_a_pipe_hid_and_not_those_in_a_log(user, model):
    file = listed(user, remote(user, "piped", {"old.log": "bash: other-runner: command not found\n"}))
    model.script = taking(
        "no-such-runner -q 2>&1 | tail -20",
        "python3 -c 'import no_such_module' || true",
        "cat old.log | tail",
    )

    bulk(user, "probe", "--max-usd", 1, file, "run the tests")

    assert {group["error"] for group in bulk(user, "report")["friction"]} == {
        "bash: no such program: no-such-runner",
        "bash: no such Python module: no_such_module",
    }


def test_the_batchs_cap_holds_over_all_its_runs_and_a_higher_one_resumes_them(user, model):
    model.script = never_stopping(output_tokens=1000)
    file = listed(user, *(remote(user, name, maxUsd=100) for name in "ab"))

    batch = bulk(user, "probe", "--max-usd", 0.3, file, "never stop", code=1)

    assert batch["counts"] == {"aborted_budget": 2}
    assert 0.2 < model.usd <= 0.3
    assert batch["usd"] == pytest.approx(model.usd)

    model.script = lambda request: Reply("Done.")
    assert bulk(user, "retry", "--max-usd", 1)["counts"] == {"probed": 2}


def test_a_batch_outlives_its_command_and_stop_cancels_the_rest(user):
    file = listed(user, *(remote(user, name) for name in "ab"))
    child = user.spawn("bulk", "probe", "--fake", file, "outlive me", PI_RSI_FAKE_SECONDS="600")
    assert "0 of 2 ended" in child.stderr.readline()
    child.kill()
    eventually(lambda: bulk(user, "status")["counts"] == {"running": 2})

    assert bulk(user, "stop")["counts"] == {"aborted": 2}
    assert bulk(user, "retry", "--detach")["retried"] == 0
    assert bulk(user, "retry", "--stopped")["counts"] == {"probed": 2}


def test_bulk_start_leaves_candidates_pending_and_bulk_adopt_takes_them_in_turn(user):
    folder, bare, edited = repository(user, "folder"), remote(user, "bare"), repository(user, "edited")

    batch = bulk(user, "start", "--fake", listed(user, edited, folder, bare), "tidy up")

    assert (batch["counts"], batch["next"]) == ({"pending": 3}, f"rsi bulk adopt {batch['batch']}")
    assert (folder / "AGENTS.md").read_text() == "# folder\n"
    (edited / "unsaved.txt").write_text("x")

    adopted = bulk(user, "adopt", "--yes", code=3)

    assert (adopted["counts"], adopted["refused"][0]["repo"]) == ({"adopted": 2, "pending": 1}, str(edited))
    assert "Fake rule" in (folder / "AGENTS.md").read_text()
    assert "Fake rule" in user.git("show", f"{adopted['adoptions'][1]['branch']}:AGENTS.md", cwd=bare)
    assert user.json("decline", batch["batch"])["counts"] == {"adopted": 2, "declined": 1}
