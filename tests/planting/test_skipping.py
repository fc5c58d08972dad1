"""The check that leaves out tests which fail without a fault."""

import shlex
import subprocess

import pytest

from rsi_core.planting import skipping


def options(variable, tests):
    command = skipping.without(f"printenv {variable}", tests)
    done = subprocess.run(["sh", "-c", command], env={variable: "-x"}, capture_output=True, check=True)
    return done.stdout.decode()


def test_the_runner_gets_each_name_as_text_after_the_users_own_options():
    odd = "it's$HOME.py::test_`a`"
    assert shlex.split(options("PYTEST_ADDOPTS", [odd])) == ["-x", f"--deselect={odd}"]
    assert options("GOFLAGS", ["TestB", "TestA"]) == "-x -skip=^(TestA|TestB)$\n"


@pytest.mark.parametrize("tests", [["cart adds up"], ["test_a (test_shop.Shop)"], ["TestA", "a.py::test_b"]])
def test_other_runners_get_no_such_check(tests):
    assert skipping.without("make test", tests) is None
