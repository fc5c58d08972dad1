"""What of a checkout and its history is uploaded for a suite."""

from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.trials.scenes import PATH


def test_no_workspace_has_an_old_env_file_a_hidden_edit_or_a_suite_behind_a_link(user):
    user.write(".env", "TOKEN=committed-by-mistake")
    user.write(".env.example", "TOKEN=")
    user.write("tests/config", "committed")
    user.commit()
    user.git("rm", ".env")
    user.commit()
    user.git("update-index", "--skip-worktree", "tests/config")
    user.write("tests/config", "my own password")
    tasks = [
        Task(id="old", prompt="p", check="test ! -e .env && test -e .env.example", ref="HEAD^"),
        Task(id="now", prompt="p", check="grep -q committed tests/config", check_files=["tests/config"]),
    ]
    user.write("tasks.toml", suite.render(tasks))
    (user.cwd / PATH).symlink_to("../tasks.toml")

    checked = user.json("suite", "check", "--json", "--repeats", 1, code=3)
    assert [task["status"] for task in checked["tasks"]] == ["passing", "passing"]
    user.settings(verifier="test ! -e tasks.toml")
    assert user.json("probe", "--fake", "look")["probes"][0]["status"] == "passed"


def test_mining_names_tests_that_only_their_folder_marks_and_skips_a_commit_with_none_to_name(user):
    for code, test in (("a.js", "__tests__/a.js"), ("b.js", "tests/data.json")):
        user.write(code, "code")
        user.write(test, "test")
        user.commit()
    user.json("suite", "mine", "--json", "--repeats", 1, "--check", "test -e ?.js && ls {files}")
    assert [task.check for task in suite.read(user.cwd / PATH)] == ["test -e ?.js && ls __tests__/a.js"]
