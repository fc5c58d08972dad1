"""The one definition of a test file, and telling that no test ran."""

import pytest

from rsi_core.judging.names import is_test, listed
from rsi_core.runs.steps import Verdict

TESTS = listed("""
test/calc.js calc.test.js src/calc.spec.tsx pkg/tests/data/one.txt flag_test.go testdata/in.bin test_calc.py
src/__snapshots__/calc.test.js.snap src/__fixtures__/cases.json src/__mocks__/fs.js conftest.py app/tests.py
src/test/java/CalcTest.java spec/calc_spec.rb spec/support/db.rb Calc.Tests/Adding.cs Tests/CalcTests/Add.swift
t/add.t features/add.feature lib/fixtures/users.yml calc.golden calc_test.cc test.js TEST/Calc.py calc.bats
tests/commands/test.py spec/helper.py fixtures/a.proto snapshots/a.html
""")
OTHERS = listed("""
calc.py src/latest.js contest.go attestation/sign.py docs/tests/running.md src/main/java/shop/test/Drive.java
app/fixtures/load.py spec/openapi.yaml src/testing.py README.md package.json src/Protest.java inspect.rb
cmd/test.go src/commands/test.ts spec/types.go src/spec/mod.rs api/spec/parse.py api/snapshot.proto src/Cases.svelte
app/views/snapshots/index.html.erb packages/snapshot/package.json
""")


@pytest.mark.parametrize("path", sorted(TESTS | OTHERS))
def test_tests_and_their_data_are_known_at_any_depth_and_in_any_language(path):
    assert is_test(path) == (path in TESTS)


@pytest.mark.parametrize(
    "output",
    [
        "\nRan 0 tests in 0.000s\n\nOK\n",
        "Ran 2 tests in 0.001s\n\nOK (skipped=2)\n",
        "Ran 2 tests in 0.001s\r\n\r\nOK (skipped=2)\r\n",
        "ss\n2 skipped in 0.01s\n",
        "\x1b[33m===== \x1b[33m\x1b[1m2 skipped\x1b[0m\x1b[33m in 0.01s\x1b[0m\x1b[33m =====\x1b[0m\n",
        "===== test session starts =====\ncollecting ...",
        "?   \tcalc\t[no test files]\n",
        "ok  \tcalc\t0.002s [no tests to run]\n",
        "TAP version 13\n1..0\n# tests 0\n# pass 0\n",
        "TAP version 13\nok 1 - adds # SKIP\n1..1\n# tests 1\n# pass 0\n",
        "TAP version 13\n    ok 1 - adds # SKIP\nok 1 - calc\n1..1\n# tests 1\n# suites 1\n# pass 0\n",
        "\n  0 passing (1ms)\n",
        "No tests found, exiting with code 0\n",
        "Tests:       2 skipped, 2 total\n",
        "running 0 tests\n\ntest result: ok. 0 passed; 0 failed\n",
        "make: Nothing to be done for 'test'.\n",
        "[WARNING] Tests run: 12, Failures: 0, Errors: 0, Skipped: 12\n[INFO] BUILD SUCCESS\n",
        "> Task :test NO-SOURCE\n",
        "No tests defined.\n",
        "There are no tests to run\n",
        "2 tests, 0 failures, 2 skipped\n",
        "2 examples, 0 failures, 2 pending\n",
        "No test matches the given testcase filter `Name=x` in Calc.Tests.dll\n",
        "Skipped! - Failed:     0, Passed:     0, Skipped:     2, Total:     2\n",
        "All 0 tests passed.\n",
        "No tests executed!\n",
        "ok | 0 passed | 0 failed (1ms)\n",
        "[  PASSED  ] 0 tests.\n",
    ],
)
def test_a_run_of_no_test_is_no_pass(output):
    assert not Verdict(command="test", exit_code=0, output=output).passed


@pytest.mark.parametrize(
    "output",
    [
        "",
        "All checks passed.\n",
        "Ran 3 tests in 0.001s\n\nOK (skipped=2)\n",
        "===== test session starts =====\n===== 1 passed, 2 skipped in 0.01s =====\n",
        "===== test session starts =====\ntests/test_a.py ..   [100%]\n\nResults (0.02s):\n   2 passed\n",
        "?   \tcalc/cmd\t[no test files]\nok  \tcalc\t0.002s\n",
        "running 2 tests\ntest result: ok. 2 passed; 0 failed\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed\n",
        "# tests 0\n# pass 0\n\n# tests 2\n# pass 2\n",
        "Ran 0 tests in 0.000s\n\nOK\nRan 12 tests in 0.1s\n\nOK\n",
        "Tests run: 1, Failures: 0, Errors: 0, Skipped: 1\nTests run: 12, Failures: 0, Errors: 0, Skipped: 1\n",
        "> Task :api:test NO-SOURCE\n> Task :calc:test FROM-CACHE\n",
        "==> api\nThere are no tests to run\n==> calc\n1 doctest, 2 tests, 0 failures, 1 skipped\n",
        "12 examples, 0 failures, 1 pending\n",
        "Executed 0 tests, with 0 failures\nTest run with 2 tests passed after 0.1 seconds.\n",
        "ok | 2 passed | 0 failed (1ms)\n",
    ],
)
def test_one_test_that_ran_is_enough_and_so_is_a_check_that_counts_none(output):
    assert Verdict(command="test", exit_code=0, output=output).passed


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        (".venv/bin/python -m pytest -q", False),
        ("make build && CI=1 uv run --no-sync pytest", False),
        ("python3 -m unittest discover", False),
        ("pytest -q > log", True),
        ("pytest -q | grep -q passed", True),
        ("grep -q pytest pyproject.toml", True),
    ],
)
def test_a_runner_that_was_ended_before_its_first_word_ran_no_test(command, passes):
    assert Verdict(command=command, exit_code=0, output="").passed == passes
