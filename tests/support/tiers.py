"""A pytest plugin that tells the tests that need a service from the quick ones, and keeps the quick ones honest."""

import os
import sys
from pathlib import Path

import pytest

from rsi_cli.tools import cache

PROGRAMS = {
    "postgres",
    "initdb",
    "pgbouncer",
    "redis-server",
    "valkey-server",
    "pi",
    "omp",
    "claude",
    "codex",
    "node",
    "bun",
    "npm",
    "chromium",
}
MODULES = {"rsi_api", "rsi_worker", "rsi_cli.tools.conda"}
FETCHED = cache.folder()
ADVICE = "Mark it with `@pytest.mark.service`, or let the fixture that does this request `services`."

# The quick test that is being set up or run.
_watched = []


@pytest.fixture(scope="session")
def services():
    """A fixture that starts or downloads a service requests this one, which marks all of its tests."""


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "service: needs Postgres, Redis, a worker, an agent, a browser or a download"
    )
    sys.addaudithook(_refuse_services)


# The marks must be there before `-m` selects by them.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "services" in item.fixturenames:
            item.add_marker(pytest.mark.service)


def _refuse_services(event, details):
    if event != "subprocess.Popen" or not _watched:
        return
    program, *arguments = map(os.fsdecode, details[1])
    if Path(program).name in PROGRAMS or Path(program).is_relative_to(FETCHED) or MODULES & set(arguments):
        _refuse(f"runs {' '.join([program, *arguments])}")


def _refuse(deed):
    pytest.fail(f"This test is part of `make quick`, but it {deed}. {ADVICE}", pytrace=False)


def _watching(item):
    if not item.get_closest_marker("service"):
        _watched.append(item)
    try:
        return (yield)
    finally:
        _watched.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    return (yield from _watching(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield from _watching(item)
    if not item.get_closest_marker("service"):
        # These two are invisible at collection and to the audit hook, which sees only this process's children.
        if "services" in item._request.fixturenames:
            _refuse("requests a service's fixture as it runs")
        if "tmp_path" in item.funcargs and any(item.funcargs["tmp_path"].rglob("supervisor.log")):
            _refuse("started a local cluster")
    return result
