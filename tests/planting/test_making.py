"""Making tasks in the sandbox, and what an agent finds in their workspaces."""

import base64
import re

import pytest

from rsi_cli.demo.messages import Call, Reply
from rsi_core.trials import suite
from tests.planting.scenes import CHECK, CODE, add_shop
from tests.support.scripts import requests
from tests.trials.scenes import PATH, add_rule

pytestmark = pytest.mark.linux


def test_the_tests_are_found_one_setup_serves_all_faults_and_their_tasks_join_a_suite(user):
    user.write("Makefile", f"test:\n\t{CHECK}\n")
    user.write("AGENTS.md", "# Shop\n")
    add_shop(user, verifier="", setup="mkdir build; date +stamp%N > build/stamp")
    own = b'[[task]]\r\nid = "own"\r\nprompt = "p"\r\ncheck = "true"'
    file = user.write(PATH, own)

    run = user.json("suite", "make", "--json", "--count", 3)

    tasks = suite.read(file)[1:]
    assert (run["kept"], run["counts"], run["usd"]) == (3, {"sound": 3}, 0)
    assert file.read_bytes().startswith(own)
    assert {task.group for task in tasks} == {"shop.py:net", "shop.py:is_heavy", "shop.py:is_home"}
    assert {(task.ref, task.check) for task in tasks} == {(user.git("rev-parse", "HEAD"), "make test")}
    assert "make test" in (user.cwd / ".pi/settings.json").read_text()
    assert len({re.search(r"stamp\d+", task.prompt)[0] for task in tasks}) == 1


def test_an_agent_finds_no_trace_of_the_fix_and_cannot_pass_by_changing_the_tests(user, model):
    add_shop(user, setup="mkdir build; cp shop.py build; cp shop.py ~; python3 -m compileall -q shop.py")
    user.write("zebra.txt", "The last file.\n")
    user.commit()
    user.json("suite", "make", "--json", "--count", 1)
    (task,) = suite.read(user.cwd / PATH)
    user.write("shop.py", "# Everything has moved.\n")
    user.commit()
    add_rule(user, "Mend the code.")

    def decoding(text):
        return f"echo {base64.b64encode(text.encode()).decode()} | base64 -d"

    def search(text):
        objects = "git cat-file --batch-all-objects --batch > /rsi/tmp/objects"
        return f"{objects}; {decoding(text)} | grep -rlaFf - /rsi/work /rsi/home /rsi/tmp | wc -l"

    # The first line is in the source, in both copies and in git, which shows that the search reaches them all.
    look = (
        f"{search(task.fault.old.strip())}; {search(CODE.splitlines()[0])}; git log --all --oneline | wc -l"
    )
    look += (
        f"; find shop.py -newer zebra.txt | wc -l; git status --short | wc -l; {CHECK} 2>/dev/null; echo $?"
    )

    def script(request):
        target = "shop.py" if "Mend the code" in request.system else "test_shop.py"
        text = (
            CODE
            if target == "shop.py"
            else "import unittest\nclass T(unittest.TestCase):\n def test(_): pass"
        )
        command = f"{look}; {decoding(text)} > {target}"
        return Reply("Done.") if request.turns else Reply(calls=[Call("bash", {"command": command})])

    model.script = script
    trial = user.json("trial", "--against", "HEAD", "--max-rollouts", 2)["trial"]

    seen = [request.turns[0].result.split() for request in requests(model) if request.turns]
    assert seen == [["0", "4", "1", "0", "0", "1"]] * 2
    assert (trial["pass_rate"], trial["tampering"]["baseline"]) == ({"baseline": 0, "candidate": 1}, 1)
