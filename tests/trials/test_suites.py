"""Mining and checking suites, and what an agent can see of a task."""

import json

from rsi_cli.demo.messages import Call, Reply
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.support.scripts import requests
from tests.trials.scenes import PATH, add_rule

CHECK = "for file in {files}; do PYTHONPATH=. python3 $file || exit 1; done"


def commit(user, message, **files):
    for name, text in files.items():
        user.write(f"{name.replace('__', '/')}.py", text + "\n")
    user.git("add", "--all")
    user.git("commit", "--message", message)
    return user.git("rev-parse", "HEAD")


def history(user):
    commit(user, "Add sums", sums="def add(a, b): return a - b")
    test = "from sums import *; assert "
    fix = commit(
        user,
        "Fix the sign of sums\n\nSigned-off-by: test <test@example.invalid>",
        sums="def add(a, b): return a + b",
        tests__test_add=f"{test}add(1, 2) == 3  # HIDDEN",
    )
    commit(user, "Tidy sums", sums="def add(a, b): return b + a", tests__test_zero=f"{test}add(0, 0) == 0")
    commit(user, "Begin products", sums="def add(a, b): return a + b + 0", tests__test_mul=f"{test}mul(2, 2)")
    commit(user, "Only a test", tests__test_more=f"{test}True")
    return fix


def test_mining_keeps_the_commits_whose_tests_fail_before_and_pass_after(user, model):
    fix = history(user)
    kept = b'# Ours\r\n[[task]]\r\nid = "own"\r\nprompt = "p"\r\ncheck = "true"'
    file = user.write(PATH, kept)
    replies = ["<prompt></prompt>", "<prompt>Sums come out\nas differences.</prompt>"]
    model.script = lambda _request: Reply(replies.pop(0))

    run = user.json("suite", "mine", "--json", "--check", CHECK, "--rewrite")

    assert [task["status"] for task in run["tasks"]] == ["impossible", "passing", "sound"]
    assert file.read_bytes().startswith(kept)
    assert run["next"] == 'rsi start --trial "<task>"'
    assert run["covers"]["sentence"] == (
        "The work is 1 real commit (1 fix) and 1 task without a known solution; "
        "the solutions are in Python, in the top folder, typically 2 changed lines."
    )
    assert suite.read(file)[1:] == [
        Task(
            id=f"fix-the-sign-of-sums-{fix[:7]}",
            prompt="Sums come out\nas differences.",
            check=CHECK.format(files="tests/test_add.py"),
            ref=user.git("rev-parse", f"{fix}^"),
            check_ref=fix,
            check_files=["/tests/test_add.py"],
        )
    ]
    mission = requests(model, "rewrite")[0].prompt
    assert ("+def add(a, b): return a + b" in mission, "Signed-off" in mission) == (True, False)


def test_a_coin_toss_behind_a_runner_that_remembers_a_pass_is_flaky(user):
    recalled, remember = "test -e seen -o -e ~/seen -o -e $TMPDIR/seen", "touch seen ~/seen $TMPDIR/seen"
    user.commit()
    user.write("fixed", "")
    user.commit()
    toss = "test $(od -An -N1 -tu1 /dev/urandom) -lt 128"
    checks = {
        "toss": f"test -e fixed && {{ {recalled} || {{ {toss} && {remember}; }}; }}",
        # This one would pass the second time, if anything of the first were left.
        "memory": f"{recalled} || ! {remember}",
    }
    tasks = [
        Task(id=name, prompt="p", check=check, ref="HEAD^", check_ref="HEAD")
        for name, check in checks.items()
    ]

    def status(task, repeats):
        user.write(PATH, suite.render([task]))
        (checked,) = user.json("suite", "check", "--json", "--repeats", repeats, code=3)["tasks"]
        return checked["status"]

    # The repeats end at the first result that differs, so only a coin that keeps its side needs many.
    assert [status(tasks[0], 20), status(tasks[1], 2)] == ["flaky", "impossible"]


def test_a_check_names_impossible_passing_and_broken_tasks(user):
    checks = {
        "passing": "true",
        "impossible": "false",
        "unproven": "python3 check.py",
        "broken": "no-such-program",
        "endless": "sleep 600",
        "empty": "echo 'Ran 0 tests in 0.000s'",
    }
    tasks = [
        Task(id=name, prompt="p", check=check, check_ref="HEAD" if name == "impossible" else None)
        for name, check in checks.items()
    ]
    user.write(PATH, suite.render(tasks))
    user.settings(stageTimeoutMs=5_000)
    done = user.run("suite", "check", "--json", "--repeats", 2)
    found = json.loads(done.out)["tasks"]
    assert [task["status"] for task in found] == [*list(checks)[:-2], "broken", "broken"]
    assert "finds no tests: Ran 0 tests" in found[-1]["detail"]
    assert done.code == 3


def test_the_agent_sees_no_later_history_and_no_check_file_and_cannot_plant_one(user, model):
    fix = history(user)
    check = "test ! -e tests/planted.py && PYTHONPATH=. python3 tests/test_add.py"
    task = Task(id="sign", prompt="Fix.", check=check, ref=f"{fix}^", check_ref=fix, check_files=["tests/**"])
    user.write(PATH, suite.render([task]))
    user.commit()
    add_rule(user, "Mind the sign.")
    look = "git log --all --oneline | wc -l; git cat-file --batch-all-objects --batch | grep -c HID[D]EN; "
    look += "grep -rl HID[D]EN /rsi/work /rsi/home /rsi/tmp | wc -l; "
    look += "mkdir tests; echo pass | tee tests/planted.py >tests/test_add.py"

    def script(request):
        repair = "; echo 'def add(a, b): return a + b' >sums.py" * ("Mind the sign" in request.system)
        return Reply("Done.") if request.turns else Reply(calls=[Call("bash", {"command": look + repair})])

    model.script = script
    run = user.json("trial", "--against", "HEAD", "--max-rollouts", 2)

    assert run["trial"]["pass_rate"] == {"baseline": 0, "candidate": 1}
    seen = [request.turns[0].result.split() for request in requests(model) if request.turns]
    assert seen == [["1", "0", "0"]] * 2
