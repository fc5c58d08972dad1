"""`rsi suite make` on a worker without a sandbox: what it refuses and drops, and the commands that use its tasks."""

import shutil
import sys

from rsi_core.planting import skipping
from rsi_core.trials import suite
from tests.planting.scenes import CHECK, CODE, add_shop, killed
from tests.trials.scenes import PATH

MAKE = ("suite", "make", "--json")


def test_it_says_at_once_why_no_task_can_be_made(user):
    add_shop(user, verifier="")
    user.git("rm", "-q", "test_shop.py", "Makefile", "AGENTS.md", "--ignore-unmatch")
    user.commit()
    assert "No command that runs the project's tests is known" in user.error(*MAKE, code=2)
    failing = user.error(*MAKE, "--check", "echo 2 failed; false", code=3)
    assert "does not pass on the untouched files" in failing
    assert "2 failed" in failing
    user.write(PATH, '[[task]]\nid = "own"\nprompt = "p"\ncheck = "true"')
    assert "Give --count 499 or less" in user.error(*MAKE, "--count", 500, code=2)
    user.git("rm", "-q", "shop.py", "check.py")
    user.commit()
    assert "no code in Python, JavaScript, TypeScript or Go" in user.error(*MAKE, code=2)


def test_a_test_that_fails_already_is_left_out_of_the_tasks(user):
    pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest"
    user.write("test_old.py", "def test_version():\n    assert False\n")
    add_shop(user, verifier=pytest)

    done = user.run(*MAKE, "--count", 1)

    assert "leaves out `test_old.py::test_version`" in done.err
    (task,) = suite.read(user.cwd / PATH)
    assert task.check == skipping.without(pytest, ["test_old.py::test_version"])
    symptom, _, rest = task.prompt.partition("Ignore `test_old.py::test_version`")
    assert ("test_shop.py::" in symptom, "test_version" in symptom, bool(rest)) == (True, False, True)


def test_a_fault_whose_fix_has_a_copy_is_dropped(user):
    add_shop(user)
    user.write("dist/shop.py", CODE)
    user.commit()
    run = user.json(*MAKE, "--count", 1, code=3)
    assert {task["detail"] for task in run["tasks"]} == {"its fix can be read in dist/shop.py"}
    assert not (user.cwd / PATH).exists()


def test_a_fault_is_dropped_if_its_tests_fail_only_once(user, tmp_path):
    add_shop(user, verifier=f"{CHECK} || ! mkdir {tmp_path}/failed || exit 1")
    user.write("shop.py", CODE.replace(" > 2000", ".__gt__(2000)").replace(' == "DE"', '.startswith("DE")'))
    user.commit()
    run = user.json(*MAKE, "--count", 1, code=3)
    assert (run["counts"]["flaky"], run["kept"]) == (1, 0)


def test_the_run_of_a_killed_call_gives_no_task_to_another_repository_in_the_same_folder(user, worker):
    add_shop(user)
    killed(user, worker, "plant", "make 1 task", "suite", "make", "--count", 1)
    shutil.rmtree(user.cwd / ".git")
    user.git("init")
    user.write("notes.txt", "The project has begun again.")
    user.commit()

    assert user.json(*MAKE, "--count", 1)["run"] == "2"
    assert [task.ref for task in suite.read(user.cwd / PATH)] == [user.git("rev-parse", "HEAD")]


def test_a_killed_call_is_repeated_and_the_next_adds_other_tasks_which_can_be_checked_and_scored(
    user, worker
):
    add_shop(user)
    killed(user, worker, "plant", "make 1 task", "suite", "make", "--count", 1)
    assert "`rsi suite make`" in user.error("resume", code=3)
    user.write("notes.txt", "The project has moved on.")
    user.commit()

    made = [user.json(*MAKE, "--count", 1) for _ in range(2)]

    assert [(run["run"], run["kept"]) for run in made] == [("1", 1), ("2", 1)]
    assert len({task.group for task in suite.read(user.cwd / PATH)}) == 2
    assert user.json("suite", "check", "--json", "--repeats", 1)["counts"] == {"sound": 2}
    assert user.json("suite", "run", "--json", "--fake")["pass_rate"] == 0
