import re

import pytest

from rsi_core.evidence.digest import Digest, FileStat, Untouched, Verification, digest
from rsi_core.runs.steps import Verdict
from rsi_core.trajectory import Trajectory
from tests.support.trajectories import actions

BUDGET = 6_000


def bash(command, output="", failed=False):
    return "bash", {"command": command}, output, failed


def digested(*calls, answer="Done.", verifier="1 failed", untouched=None, changed=()):
    transcript = Trajectory(actions(*calls), answer=answer)
    verification = Verification(verdict=Verdict(command="make check", exit_code=1, output=verifier))
    return digest(
        transcript,
        model="m",
        seconds=1,
        ended=None,
        verification=verification,
        untouched=untouched,
        changed=changed,
        budget=BUDGET,
    )


def test_every_call_is_listed_in_order_with_how_it_ended():
    summary = digested(
        bash("make check", "1 failed\nCommand exited with code 2", failed=True),
        ("edit", {"path": "a.py"}, "Replaced."),
        bash("git status --short", "M a.py"),
        bash("pytest -q 2>&1 | tail -20", "bash: line 1: pytest: command not found"),
        bash("sleep 999", None),
    )
    assert summary.sections["steps"].split("\n") == [
        "Steps:",
        "1. bash `make check`: exit 2",
        "2. edit `a.py`: ok",
        "3. bash `git status --short`: ok, printed `M a.py`",
        "4. bash `pytest -q 2>&1 | tail -20`: failed, though the shell reported exit 0",
        "5. bash `sleep 999`: never returned",
    ]
    assert "pytest: command not found" in summary.sections["errors"]
    assert summary.sections["tools"].startswith("Tools: 5 calls, 2 errors.")


def test_a_long_session_keeps_its_main_sections_and_names_the_steps_that_it_leaves_out():
    calls = [
        bash(f"step{number} {'x' * 300}", f"error {number}\n" * 900, number % 3 == 0)
        for number in range(1, 401)
    ]
    changed = [FileStat(path=f"{'deep/' * 20}{number}.py", added=1, removed=1) for number in range(50)]
    untouched = Untouched(passed=False, output="before\n" * 9000)

    text, cut = digested(
        *calls, answer="y" * 9000, verifier="z\n" * 9000, untouched=untouched, changed=changed
    ).fit("ref0", BUDGET)

    assert len(text) <= BUDGET
    assert set(cut) <= {"changed files", "rework", "skills"}
    first, last = map(int, re.search(r"steps (\d+) to (\d+) are left out", text).groups())
    listed = list(map(int, re.findall(r"^(\d+)\. bash", text, re.M)))
    assert listed == [*range(1, first), *range(last + 1, 401)]


def test_the_line_that_names_the_cause_survives_in_the_middle_of_long_output():
    output = "collecting\n" * 300 + "ModuleNotFoundError: No module named 'yaml'\n" + "tearing down\n" * 300
    summary = digested(bash("make", output, failed=True), verifier=output)
    assert all("No module named 'yaml'" in summary.sections[name] for name in ("errors", "verifier"))


@pytest.mark.parametrize(
    ("untouched", "said"),
    [
        (Untouched(passed=True), "the verifier passed."),
        (Untouched(passed=False, output="1 failed"), "the verifier failed with the same output."),
        (Untouched(passed=False, output="3 failed"), "the verifier failed:\n```\n3 failed\n```"),
    ],
)
def test_the_verifier_is_compared_with_how_it_stood_before(untouched, said):
    assert digested(untouched=untouched).sections["verifier"].endswith(f"Before the agent began, {said}")


def test_a_digest_that_the_first_release_stored_is_shown_whole():
    stored = (
        '{"facts": "m, 3 s", "sections": {"first wrong turn": "First wrong turn: none seen."}, "answer": ""}'
    )
    assert Digest.model_validate_json(stored).render("ref0", BUDGET).endswith("none seen.")
