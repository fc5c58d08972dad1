"""A verifier whose tests fail today is told from one that can never pass."""

import pytest

from rsi_core.runs.steps import Verdict
from rsi_core.runs.tryouts import judge


@pytest.mark.parametrize(
    ("exit_code", "output", "ending"),
    [
        (0, "", "passed"),
        (0, "?   \tshop/cmd\t[no test files]\nok  \tshop\t0.002s", "passed"),
        (0, "running 2 tests\ntest result: ok. 2 passed; 0 failed\nrunning 0 tests", "passed"),
        (0, "retrying after Connection refused\n3 passed", "passed"),
        (1, "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed, 3 passed", "tests_failed"),
        (1, "?   \tshop/cmd\t[no test files]\n--- FAIL: TestPrice (0.00s)", "tests_failed"),
        (1, "\x1b[31m  2 failing\x1b[0m\r\n", "tests_failed"),
        (1, "ModuleNotFoundError: No module named 'shop.prise'\n1 failed", "tests_failed"),
        (1, "shop_test.go:9: got error: not found\n--- FAIL: TestFind", "tests_failed"),
        (1, "shop: error: unrecognized arguments: --quiet\n1 failed", "tests_failed"),
        (4, "ERROR: usage: pytest [options]\npytest: error: unrecognized arguments: --cov", "unusable"),
        (1, "sh: 1: vitest: not found\nnpm error Lifecycle script failed", "unusable"),
        (2, "E   SyntaxError: invalid syntax\n1 error in 0.1s", "failed"),
        (0, "Ran 0 tests in 0.000s\n\nOK", "unusable"),
        (0, "?   \tshop\t[no test files]", "unusable"),
        (5, "no tests ran in 0.01s", "unusable"),
        (2, "E   ModuleNotFoundError: No module named 'numpy'\n1 error", "unusable"),
        (1, "Error: Cannot find module 'chai'", "unusable"),
        (1, "socket.gaierror: [Errno -3] Temporary failure in name resolution\n1 failed", "unusable"),
        (1, "FAILED vendor/lib/tests/test_b.py::test_b - FileNotFoundError\n1 failed, 3 passed", "unusable"),
        (None, "Watching for changes", "killed"),
    ],
)
def test_the_output_decides_whether_a_verifier_is_of_use(exit_code, output, ending):
    verdict = Verdict(command="make test", exit_code=exit_code, output=output)

    assert judge(verdict, submodules=["vendor/lib"])["ending"] == ending


def test_the_detail_quotes_the_line_that_names_the_cause():
    output = "collecting\nE   ModuleNotFoundError: No module named 'numpy'\n1 error in 0.1s\n"

    detail = judge(Verdict(command="pytest", exit_code=2, output=output))["detail"]

    assert detail.endswith("is not installed: E ModuleNotFoundError: No module named 'numpy'")
