"""Batches of scores and of searches on remotes, whose own suites a worker packs."""

from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.teams.git_hosts import HttpHost
from tests.trials.scenes import HAS_FAKE_RULE, PATH


def test_a_worker_packs_each_remotes_suite_and_a_remote_without_one_fails_alone(user):
    user.git("clone", "--bare", user.project, user.folder / "without.git")
    user.write("hidden.sh", f"test ! -e later.txt -a ! -e {PATH} && {HAS_FAKE_RULE}\n")
    user.write("later.txt", "")
    user.commit()
    mined = {"ref": "HEAD~2", "check_ref": "HEAD~1", "check": "sh hidden.sh", "check_files": ["/hidden.sh"]}
    words = ("weigh", "label", "round", "track")
    user.write(PATH, suite.render([Task(id=word, prompt=word, group=word, **mined) for word in words]))
    user.commit()
    user.git("clone", "--bare", user.project, user.folder / "with.git")

    def runs_of(*command):
        batch = user.json("bulk", *command, "--fake", "--trust", user.folder / "list")
        rows = user.json("bulk", "report", batch["batch"])["repositories"]
        assert batch["errored"] == 1
        return rows, [user.json("status", row["run"]) for row in rows]

    with HttpHost(user.folder) as host:
        host.public = {"with.git", "without.git"}
        (user.folder / "list").write_text(f"{host.url}/with.git\n{host.url}/without.git\n")
        searches, (search, refused) = runs_of("evolve", "--max-rollouts", 26)
        user.write(PATH, suite.render([Task(id="own", prompt="rest", check="true")]))
        user.commit()
        (user.folder / "list").write_text(f"{host.url}/with.git\n{host.url}/without.git\n{user.project}\n")
        scores, (score, _, of_folder) = runs_of("suite", "--repeats", 2)

    assert (refused["outcome"], refused["rollouts"]) == ("failed", 0)
    assert ["has no suite" in rows[1]["reason"] for rows in (searches, scores)] == [True, True]
    assert search["outcome"] == "pending", (search["reason"], [step["detail"] for step in search["steps"]])
    assert search["trial"]["verdict"] == "better"
    assert [task["id"] for task in search["trial"]["tasks"]] == search["split"]["held_out"]
    assert sorted(search["split"]["training"] + search["split"]["held_out"]) == sorted(words)

    assert [row["result"] for row in scores] == ["failed", "errored", "passed"]
    assert [row["pass_rate"] for row in scores] == [0, None, 1]
    assert {task["id"]: task["rollouts"] for task in score["score"]["tasks"]} == dict.fromkeys(words, 2)
    assert (score["score"]["pass_rate"], of_folder["score"]["pass_rate"]) == (0, 1)
