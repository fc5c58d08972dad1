import os

import pytest

from rsi_cli.sessions.reading import read
from rsi_core.evidence.sessions import drafts, ranking
from rsi_core.harness.surface import Surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.recording import Written


class Laptop:
    """A project, and the sessions that its hosts keep under a scratch home."""

    def __init__(self, folder):
        self.home, self.project = folder / "home", folder / "parcels"
        self.project.mkdir(exist_ok=True)

    def agent(self, host="pi"):
        return self.home / f".{host}/agent"

    def session(self, host="pi", cwd=None, **options):
        return Written(self.agent(host), cwd or self.project, host, **options).user("Fix the prices.")

    def read(self, host="pi", files=()):
        return read(self.project, host, files)

    def counts(self, host="pi", files=()):
        found = ranking.findings(self.read(host, files))
        return found.tool_results, found.tool_errors

    def incidents(self, session):
        (found,) = self.read(session.host, [session.save()])
        return found.incidents

    def findings(self, *sessions):
        return ranking.findings(self.read(files=[session.save() for session in sessions]))

    def drafts(self, *sessions, surface=None):
        return drafts.drafts(self.findings(*sessions), surface or Surface(layout=PI))


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name != "PATH"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RSI_HOME", str(tmp_path / "state"))
    return Laptop(tmp_path)
