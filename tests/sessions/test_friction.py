"""What counts as friction, and what is ordinary work."""

import pytest

NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
MISMATCH = "Could not find the exact text in {}. The old text must match exactly."
EDIT = ("edit", {"path": "shipping.py", "oldText": "grams < limit", "newText": "grams <= limit"})


def kinds(laptop, session):
    return [incident.kind for incident in laptop.incidents(session)]


def test_results_that_end_out_of_order_are_paired_with_their_own_arguments(laptop):
    calls = [{"type": "toolCall", "id": name, "name": "read", "arguments": {"path": name}} for name in "ab"]
    session = laptop.session().message("assistant", calls)
    session.message("toolResult", "EISDIR: illegal operation", toolCallId="b", toolName="read", isError=True)
    session.message("toolResult", "text", toolCallId="a", toolName="read", isError=False)
    assert [(one.tool, one.call) for one in laptop.incidents(session)] == [("read", "b")]


def test_a_failure_is_trouble_from_its_second_time_whatever_its_path_and_line(laptop):
    one, other = (
        laptop.session().fails(f"convert {name}", f"fatal: {name}:{line}: bad header")
        for name, line in (("a/b.csv", 3), ("c/d.csv", 41))
    )
    assert laptop.findings(one).troubles == []
    (trouble,) = laptop.findings(one, other).troubles
    assert (trouble.times, trouble.spread, trouble.aim.sessions) == (2, 2, [one.id, other.id])


@pytest.mark.parametrize(("seconds", "slow"), [([1, 9], True), ([1, 8.9], False), ([0, 0, 0, 0, 25], True)])
def test_a_loop_is_slow_from_five_seconds_on_average(laptop, seconds, slow):
    session = laptop.session()
    for waited in seconds:
        session.fails("./deploy", "Connection refused", seconds=waited)
    assert [trouble.slow for trouble in laptop.findings(session).troubles] == [slow]


@pytest.mark.parametrize(
    ("failed", "later", "mends"),
    [
        ("pack red green blue white", "pack red green --other", True),
        ("pack red green blue white", "pack red --other", False),
        ("make test", "make check", True),
        ("make test", "make lint", False),
        ("make test", "make --help", False),
        ("make test", "make test || true", False),
        ("make test", "make test 2>&1 | tail", False),
        ("make test", "cat Makefile make", False),
        ("pytest -q", "pip install pytest", False),
        ("pytest -q", "uv run pytest -q", True),
    ],
)
def test_a_success_is_the_fix_if_it_is_another_try_with_most_of_the_uncommon_words(
    laptop, failed, later, mends
):
    session = laptop.session().fails(failed, "Permission denied").bash(later)
    assert [one.fix for one in laptop.incidents(session)] == [later if mends else None]


def test_a_failure_behind_a_pipe_is_an_error_and_mends_nothing(laptop):
    missing = "bash: pytest: command not found"
    session = laptop.session().bash("pytest -q | tail", missing).bash("pytest -q -x | tail", missing)
    session.bash("cat old.log | tail", missing)
    assert [(one.key, one.fix) for one in laptop.incidents(session)] == [
        ("bash: no such program: pytest", None)
    ] * 2
    assert laptop.counts() == (3, 2)


def test_a_success_in_a_later_turn_is_no_fix(laptop):
    session = laptop.session().fails("make test", NO_TARGET).user("Go on.").bash("make check")
    assert [one.fix for one in laptop.incidents(session)] == [None]


def test_the_step_that_lets_the_same_command_pass_is_kept(laptop):
    session = laptop.session().fails("pytest", "E   ModuleNotFoundError: No module named 'yaml'\n1 failed")
    (incident,) = laptop.incidents(session.bash("ls").bash("uv sync").bash("pytest"))
    assert (incident.key, incident.between) == ("bash: no such Python module: yaml", "uv sync")


@pytest.mark.parametrize(
    ("then", "friction"),
    [
        (lambda session: session.bash("APP_ENV=dev npm run build"), True),
        (lambda session: session.bash("npm run generate").bash("npm run build"), True),
        (lambda session: session.call(*EDIT).bash("APP_ENV=dev npm run build"), False),
        (lambda session: session.bash("npm run build -- --only docs"), False),
        (lambda session: session, False),
    ],
)
def test_a_failed_check_is_friction_only_if_it_then_passes_on_the_same_code(laptop, then, friction):
    session = then(laptop.session().fails("npm run build", "Error: the configuration is incomplete"))
    assert kinds(laptop, session) == ["error"] * friction


@pytest.mark.parametrize(
    ("tool", "output", "error", "found"),
    [
        ("read", "[Line 1 is 97.7KB, exceeds 50.0KB limit. Use bash: sed -n '1p' a]", False, ["size"]),
        ("read", "File too large: 12 MB", True, ["size"]),
        ("bash", "x\n\n[Showing lines 1001-3000 of 3000. Full output: /tmp/a.log]", False, ["size"]),
        ("read", "x\n\n[Showing lines 1-2000 of 3000. Use offset=2001 to continue.]", False, []),
    ],
)
def test_size_limits_are_found_but_paging_is_not_one(laptop, tool, output, error, found):
    assert kinds(laptop, laptop.session().call(tool, {"path": "a"}, output, error)) == found


@pytest.mark.parametrize(("results", "errors", "overlong"), [(12, 2, 1), (40, 2, 1), (11, 2, 0), (12, 1, 0)])
def test_a_turn_is_overlong_from_twelve_results_with_two_errors(laptop, results, errors, overlong):
    session = laptop.session().bash("ls").user("Next.")
    for number in range(results):
        session.call("edit", {"path": f"{number}.py"}, MISMATCH, error=number < errors)
    assert kinds(laptop, session).count("overlong") == overlong


@pytest.mark.parametrize(
    "work",
    [
        lambda session: session.fails("grep -n 'a|b; c' shipping.py"),
        lambda session: session.fails("cd src && git grep -c price", "0"),
        lambda session: session.fails("find . -name '*.py' | xargs -r grep price", code=123),
        lambda session: session.fails("diff a b", "1c1\n< error\n> fine"),
        lambda session: session.call("grep", {"pattern": "x"}, "No matches found", error=True),
        lambda session: session.fails("pytest", "FAILED test_a.py::test_b - FileNotFoundError: No such file"),
        lambda session: session.fails("python3 check.py", "A parcel of 500 g costs 590 cents, not 390."),
        lambda session: session.fails("git commit -m a", "a.ts(2,1): error TS2739: Type is missing"),
        lambda session: session.fails("python3 a.py", "NameError: x").call(*EDIT).bash("python3 a.py"),
        lambda session: session.call("bash", {"command": "sleep 9"}, "tick\n\nCommand aborted", error=True),
        lambda session: session.call("bash", {"command": "sleep 9"}, "[Command cancelled]\ntick", error=True),
        lambda session: session.call("read", {"path": "a"}, "Operation aborted", error=True),
    ],
)
def test_ordinary_work_is_counted_as_errors_and_is_no_friction_however_often(laptop, work):
    session = laptop.session()
    for _ in range(12):
        work(session)
    assert laptop.incidents(session) == []
    assert laptop.counts()[1] == 12


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("grep x missing.py", "grep: missing.py: No such file or directory", 2),
        ("jq . a.json | grep x", "/bin/bash: line 1: jq: command not found", 1),
        ("npm test", 'npm error Missing script: "test"', 1),
        ("pytest", "/bin/bash: line 1: pytest: command not found", 127),
    ],
)
def test_a_search_or_a_test_that_cannot_run_is_friction(laptop, command, output, code):
    assert kinds(laptop, laptop.session().fails(command, output, code)) == ["error"]


@pytest.mark.parametrize(
    ("before", "backed"),
    [
        (lambda session: session.bash("pip install requests"), True),
        (lambda session: session.says("I would run `pip install requests`."), True),
        (lambda session: session.fails("./setup", "Permission denied"), True),
        (lambda session: session.fails("pytest", "1 failed"), True),
        (lambda session: session.bash("ls").says("Done."), False),
        (lambda session: session.fails("grep a b"), False),
        (lambda session: session.bash("pip install requests").user("Thanks.").says("Anything else?"), False),
        (lambda session: session, False),
    ],
)
def test_a_correction_counts_only_if_an_error_or_a_quote_backs_it(laptop, before, backed):
    session = before(laptop.session()).user("No, never use `pip install` here.")
    assert ("correction" in kinds(laptop, session)) == backed


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("No, don't use pip. Use uv.", "Don't use pip. Use uv."),
        ("no, use uv instead of pip", "Use uv instead of pip."),
        ("That's wrong. You should run `uv add`.", "You should run `uv add`."),
        ("It broke. Always use damn uv!\n\nTraceback: never mind", "Always use uv."),
        ("Use uv rather than pip", "Use uv rather than pip."),
        ("In this repo we install with uv.", "In this repo we install with uv."),
        ("No, don't use pip for now.", None),
        ("No, don't run it with pip.", None),
        ("I installed it and got a crash, that should never happen.", None),
        ("No, stop doing nonsense.", None),
        ("always use uv write it in AGENTS.md", "Always use uv."),
        ("Never use pip, and remember that.", "Never use pip."),
        ("Why do you always use pip?", None),
        ("No, the other package.", None),
    ],
)
def test_only_the_part_of_a_correction_that_outlasts_the_moment_is_a_rule(laptop, said, rule):
    session = laptop.session().fails("pip install a", "error: externally managed").user(said)
    assert [one.rule for one in laptop.incidents(session) if one.kind == "correction"] == [rule]


@pytest.mark.parametrize(
    ("said", "rule"),
    [("no conosle logs!", "No console logs."), ("Always write `conosle`", "Always write `conosle`.")],
)
def test_swapped_letters_in_a_word_that_the_agent_used_are_put_right_outside_code(laptop, said, rule):
    session = (
        laptop.session()
        .fails("pytest", "1 failed")
        .call("write", {"content": "{\n\tconsole.log(1)"})
        .user(said)
    )
    assert [one.rule for one in laptop.incidents(session)] == [rule]


@pytest.mark.parametrize(
    "said", ["No problem, go on with pip.", "I don't know pip.", "Run `pip list`.", "/never pip"]
)
def test_a_prompt_that_does_not_object_is_no_correction(laptop, said):
    assert kinds(laptop, laptop.session().fails("pip install a", "error: managed").user(said)) == ["error"]


def test_recurrence_across_sessions_outranks_repeats_within_one(laptop):
    sessions = [laptop.session().fails("make test", NO_TARGET).bash("ls") for _ in range(2)]
    for _ in range(5):
        sessions[0].fails("jq .", "bash: jq: command not found")
    troubles = laptop.findings(*sessions).troubles
    assert [(one.aim.key, one.times, one.aim.rate) for one in troubles] == [
        ("bash: no make target: test", 2, 2 / 9),
        ("bash: no such program: jq", 5, 5 / 9),
    ]
