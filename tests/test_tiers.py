"""Which tests `make quick` chooses, and what becomes of one that starts a service unannounced."""

from pathlib import Path

SAMPLES = """
import subprocess, sys
import pytest

@pytest.fixture
def database(services): ...

@pytest.fixture
def careless():
    subprocess.run(["/nowhere/redis-server"])

def test_by_fixture(database): ...

@pytest.mark.service
def test_by_marker(): ...

def test_plain():
    subprocess.run(["git", "--version"], check=True)

def test_program():
    subprocess.run(["/nowhere/postgres"])

def test_module():
    subprocess.run(["/nowhere/python", "-m", "rsi_worker"])

def test_setup(careless): ...

def test_late_fixture(request):
    request.getfixturevalue("database")

def test_cluster(tmp_path):
    (tmp_path / "supervisor.log").touch()
"""


def test_tests_that_declare_a_service_are_left_out_and_those_that_hide_one_fail(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(SAMPLES)

    done = pytester.runpytest_subprocess("-p", "tests.support.tiers", "-m", "not service")

    done.assert_outcomes(deselected=2, passed=1, failed=4, errors=1)
    deeds = (
        "runs /nowhere/redis-server",
        "runs /nowhere/postgres",
        "-m rsi_worker",
        "as it runs",
        "local cluster",
    )
    done.stdout.fnmatch_lines([f"This test is part of `make quick`, but it *{deed}.*" for deed in deeds])
