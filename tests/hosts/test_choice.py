"""Which host a command works with."""

import pytest

import rsi_hosts
from rsi_cli.project import host
from rsi_core.errors import SettingsError


def test_the_override_beats_the_running_host_the_folder_and_the_sessions(tmp_path, monkeypatch):
    for name in (host.OVERRIDE, host.RUNNING, "PI_CODING_AGENT_DIR", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    project = tmp_path / "shop"
    project.mkdir()
    assert host.choose(project) == "pi"

    (sessions := tmp_path / ".omp/agent/sessions/-shop").mkdir(parents=True)
    (sessions / "one.jsonl").touch()
    assert host.choose(project) == "omp"

    (project / ".pi/harness/library").mkdir(parents=True)
    assert host.choose(project) == "omp"
    (project / ".pi/skills").mkdir()
    assert host.choose(project) == "pi"
    (project / ".omp").mkdir()
    assert host.choose(project) == "omp"
    (project / ".pi/settings.json").write_text('{"rsi": {}}')
    assert host.choose(project) == "pi"

    monkeypatch.setenv(host.RUNNING, "omp")
    assert host.choose(project) == "omp"
    monkeypatch.setenv(host.OVERRIDE, " PI ")
    assert host.choose(project) == "pi"
    monkeypatch.setenv(host.OVERRIDE, "oh-my-pi")
    with pytest.raises(SettingsError, match="should be pi or omp"):
        host.choose(project)


@pytest.mark.parametrize(
    ("variables", "pi", "omp"),
    [
        ({"OMP_PROFILE": "default", "PI_PROFILE": "work"}, "~/.pi/agent", "~/.omp/agent"),
        ({"PI_CODING_AGENT_DIR": "/both", "PI_CONFIG_DIR": ".mine"}, "/both", "/both"),
        ({"PI_CODING_AGENT_DIR": "/pi", "OMP_PROFILE": "work"}, "/pi", "~/.omp/profiles/work/agent"),
        ({"PI_CONFIG_DIR": ".mine"}, "~/.pi/agent", "~/.mine/agent"),
    ],
)
def test_the_agent_folder_is_the_one_that_the_host_would_use(variables, pi, omp):
    assert [rsi_hosts.layout_of(name).agent_folder(variables) for name in ("pi", "omp")] == [pi, omp]
