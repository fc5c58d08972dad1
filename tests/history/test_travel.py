"""A history's way from one cluster to another, through git or an archive."""

import json

from tests.adoption.scenes import FAKE_RULE, FAKE_SKILL, Remote, at_terminal, fake_run, read
from tests.history.scenes import contents
from tests.support import recording
from tests.trials.scenes import HAS_FAKE_RULE, write_suite

LIBRARY = ".pi/harness/library"
KEY = "sk-ant-" + "a1B2" * 8


def clone(user, *options):
    """Without a remote, it is a project of its own."""
    user.git("clone", *options, user.project, user.folder / "elsewhere")
    user.cwd = user.folder / "elsewhere"
    user.git("remote", "remove", "origin")


def test_a_committed_library_reaches_another_cluster_and_a_revert_there_comes_back(user, ledger, worker):
    user.write("AGENTS.md", rules := f"The key is {KEY}\n\n{read(user)}")
    user.settings(verifier="true")
    run = fake_run(user, "--yes", "--domain", "travel", task=f"tidy up with {KEY}")
    user.json("probe", "--fake", "--detach", "UNFINISHED", PI_RSI_FAKE_SECONDS="600")
    user.json("stop")
    done = user.run("export", "--evidence")
    assert "secrets are masked in the export's copies of AGENTS.md" in done.err
    assert done.out.endswith(f"next: git add {LIBRARY}\n")
    exported = contents(user.project / LIBRARY)
    everything = b"".join(name.encode() + data for name, data in exported.items()).decode().lower()
    (token, handoff) = user.cluster.client().token, user.cluster.sql("SELECT max(handoff) FROM runs")[0][0]
    private = (KEY, token, handoff, user.folder, user.cluster.folder, "UNFINISHED")
    assert [text for text in private if str(text).lower() in everything] == []
    assert user.run("import").out.startswith("The ledger has all of it already.")
    digest = user.show(run, "ref0")

    user.commit()
    clone(user, "--config", "core.autocrlf=true")
    assert (contents(user.cwd / LIBRARY), "\r\n" in read(user)) == (exported, True)
    with worker.working():
        user.env |= {"RSI_URL": ledger.url, "RSI_TOKEN": ledger.token(ledger.team(), run["user"])}
        done, screen = at_terminal(user, "probe", "--fake", "--detach", "look", answer="y\n")
        assert f"{LIBRARY} holds 1 adoption and 1 lesson. Import them" in screen
        user.json("watch")

        (entry,) = user.json("library")["entries"]
        (adoption,) = entry["history"]
        assert (entry["entry"], entry["fake"], adoption["imported_by"]) == (
            run["entry"],
            True,
            adoption["user"],
        )
        assert (entry["lesson"]["standing"], entry["lesson"]["imported"]) == ("unverified", True)
        assert (
            entry["lesson"]["basis"]
            == "imported; its export says earned, as its adoption passed the verifier"
        )
        status = user.json("status", adoption["run"])
        assert (status["kind"], status["outcome"], status["probes"]) == ("imported", "adopted", run["probes"])
        assert user.show(status, "ref0") == digest
        assert FAKE_RULE in user.json("diff", "--run", status["run"])["diff"]
        user.json("export", "--evidence", user.folder / "again")
        assert contents(user.folder / "again").items() > exported.items()

        user.json("revert", run["entry"])
        assert (read(user), (user.cwd / FAKE_SKILL).exists()) == (rules.replace("\n", "\r\n"), False)
        assert "has no candidate to adopt" in user.error("adopt", "--yes", "--run", status["run"], code=3)
        user.json("export", user.folder / "back.tar.gz")

    user.cwd, user.env["RSI_URL"] = user.project, "local"
    assert [user.json("import", user.folder / "back.tar.gz")["adoptions"] for _ in range(2)] == [1, 0]
    (entry,) = user.json("library", "travel")["entries"]
    assert (entry["reverted"], entry["lesson"]["standing"]) == (True, "retired")
    assert [bool(each["imported_by"]) for each in entry["history"]] == [True, False]
    assert user.json("export")["adoptions"] == 2


def test_an_adoption_that_was_pushed_is_reverted_in_a_checkout_and_nothing_is_pushed(user):
    user.settings(verifier=None)
    user.commit()
    remote, before = Remote(user), read(user)
    run = fake_run(user, "--yes", "--repo", remote.path)
    user.git("remote", "add", "origin", remote.path)
    user.json("export")
    assert str(remote.path) not in json.dumps(list(map(str, contents(user.project / LIBRARY).values())))
    remote.merge(branch := f"rsi/{run['run']}")

    clone(user)
    assert "which a maintainer can load with `rsi import`" in user.run("probe", "--fake", "look").err
    assert user.json("import")["adoptions"] == 1
    assert user.json("status")["kind"] == "probe"
    assert f"fake, imported by {run['user']}, branch {branch}" in user.run("ledger").out
    refs = remote.git("for-each-ref")
    user.json("revert", run["entry"])
    assert (read(user), remote.git("for-each-ref")) == (before, refs)


def test_aims_and_outcomes_travel_and_a_suites_tasks_do_not(user):
    user.settings(verifier=None)
    write_suite(user, HAS_FAKE_RULE)
    user.json("start", "--fake", "--trial", "--max-rollouts", 2, "tidy up")
    user.json("decline")
    recording.write_trouble(user)
    user.json("reflect", "--no-model")
    user.json("adopt", "--yes")
    recording.write_trouble(user, failures=0, successes=3)
    (own,) = user.json("report")["adoptions"]
    user.json("export", "--evidence")
    files = contents(user.project / LIBRARY)
    assert any(name.endswith("/ref0.transcript.txt") for name in files)
    private = (b"SUITE-", str(user.folder).encode())
    assert [name for name, data in files.items() if any(text in data for text in private)] == []

    user.commit()
    clone(user)
    assert user.json("import")["runs"] == 2
    (imported,) = user.json("ledger")["adoptions"]
    assert (imported["aim"], imported["outcomes"]["improved"]) == (own["aim"], 2)


def test_a_library_is_never_written_into_the_harness_or_over_the_project(user):
    before = user.tree()
    for place in (".", ".pi/skills/library"):
        assert "a folder of its own" in user.error("export", place, code=3)
    assert "does not exist" in user.error("import", code=2)
    assert user.tree() == before
