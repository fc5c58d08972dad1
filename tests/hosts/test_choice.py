"""Which host a command works with."""

import json
import os

import click
import pytest

import rsi_hosts
from rsi_cli.project import host, location
from rsi_core.errors import SettingsError, UsageError
from rsi_hosts import choice
from tests.cli.terminal import Terminal
from tests.support.laptop import Laptop

ALL = "pi omp claude codex"
OWN, USERS = ".rsi/settings.json", "../.config/rsi/settings.json"


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path)


@pytest.fixture
def chosen(laptop, monkeypatch):
    """The host of a command that runs one, without a terminal."""

    def choose(flag=None, first_run=None, workers=(), need="runs"):
        with monkeypatch.context() as patch, click.Context(click.Command("rsi")):
            patch.setattr(os, "environ", dict(laptop.env))
            patch.chdir(laptop.cwd)
            state = host.state()
            state.flag, state.need = flag, need
            state.look_up = lambda _key: {"first_host": first_run, "hosts": workers}
            found = location.find().host_choice
            return (choice.unasked(found) if need == "runs_many" else found).host

    return choose


def test_the_override_beats_the_running_host_the_folder_and_the_sessions(laptop, chosen):
    laptop.install("")
    assert chosen() == "pi"

    laptop.write("../.omp/agent/sessions/-shop/one.jsonl")
    assert chosen() == "omp"

    laptop.write(".pi/harness/library/INDEX.md")
    assert chosen() == "omp"
    (laptop.cwd / ".pi/skills").mkdir()
    assert chosen() == "pi"
    (laptop.cwd / ".omp").mkdir()
    assert chosen() == "omp"
    laptop.write(USERS, {"host": "Codex"})
    assert chosen() == "codex"
    laptop.write(".pi/settings.json", {"rsi": {}})
    assert chosen() == "pi"
    laptop.write(OWN, {"host": "claude"})
    assert chosen() == "claude"

    laptop.env[host.RUNNING] = "omp"
    assert chosen() == "omp"
    laptop.env[host.OVERRIDE] = " PI "
    assert (chosen(), chosen("codex")) == ("pi", "codex")
    laptop.env[host.OVERRIDE] = "oh-my-pi"
    with pytest.raises(SettingsError, match="should be pi, omp, "):
        chosen()


@pytest.mark.parametrize(
    ("installed", "files", "sessions", "expected"),
    [
        ("claude", "AGENTS.md", "", "claude"),
        ("codex", "CLAUDE.md", "", "codex"),
        ("omp", "", "", "omp"),
        ("pi", "CLAUDE.md .claude/settings.json", "", "pi"),
        ("pi omp", "AGENTS.md", "", "pi"),
        ("pi claude", "AGENTS.md", "", "pi"),
        (ALL, "CLAUDE.md", "", "claude"),
        (ALL, "AGENTS.md .codex/config.toml", "", "codex"),
        (ALL, "CLAUDE.md", "codex", "codex"),
        (ALL, "CLAUDE.md", "claude codex", "claude"),
        ("codex", "", "claude codex", "codex"),
        ("", "AGENTS.md", "claude", "claude"),
        ("", "AGENTS.md", "", "pi"),
        ("", "CLAUDE.md", "", "claude"),
        (ALL, "", "", "pi, omp, claude or codex"),
        ("claude codex", "AGENTS.md CLAUDE.md", "", "claude or codex"),
        (ALL, "", "claude codex", "claude or codex"),
    ],
)
def test_with_no_setting_sessions_programs_and_files_decide(
    laptop, chosen, installed, files, sessions, expected
):
    laptop.install(installed)
    for path in files.split():
        laptop.write(path)
    for name in sessions.split():
        laptop.record(name)

    if " or " in expected:
        with pytest.raises(UsageError, match=f"could run on {expected}. Name one with --host"):
            chosen()
    else:
        assert chosen() == expected


@pytest.mark.parametrize("sign", ["settings", "folder", "session", "session below", "run", "library"])
def test_a_project_that_ran_on_pi_stays_there(laptop, chosen, sign):
    laptop.install(ALL)
    laptop.write("CLAUDE.md")
    laptop.write(".claude/settings.json", {})
    laptop.write(OWN, {"k": 2})
    laptop.record("claude")
    laptop.record("pi", "../another")
    assert chosen() == "claude"

    {
        "settings": lambda: laptop.write(".pi/settings.json", {"rsi": {}}),
        "folder": lambda: laptop.write(".pi/skills/a/SKILL.md"),
        "session": lambda: laptop.record("pi"),
        "session below": lambda: laptop.record("pi", "src"),
        "run": lambda: None,
        "library": lambda: laptop.write(".pi/harness/library/INDEX.md"),
    }[sign]()

    assert chosen(first_run="pi" if sign == "run" else None) == "pi"


def test_the_teams_hosts_the_workers_and_the_users_older_settings_narrow_the_choice(laptop, chosen):
    laptop.install(ALL)
    assert chosen(workers=["codex"]) == "codex"
    laptop.write("../.omp/agent/settings.json", {"rsi": {"k": 2}})
    assert chosen() == "omp"
    laptop.write(OWN, {"hosts": ["codex", "claude"]})
    assert chosen() == "codex"
    laptop.record("claude")
    assert chosen() == "claude"


def test_a_folder_of_a_batch_takes_pi_in_a_tie_and_is_otherwise_refused(laptop, chosen):
    laptop.install(ALL)
    assert chosen(need="runs_many") == "pi"
    laptop.install("claude codex")
    with pytest.raises(UsageError, match="Name one with --host"):
        chosen(need="runs_many")


def test_an_unclear_host_fails_only_the_commands_that_run_one_and_a_terminal_is_asked(laptop):
    laptop.install("claude codex")

    refused = laptop.run("start", "Fix it.")
    assert (refused.returncode, "--host" in refused.stderr) == (2, True)
    examined = json.loads(laptop.run("doctor", "--json").stdout)
    assert (examined["host"], "--host" in examined["checks"][-1]["detail"]) == (None, True)
    overview, report = laptop.run("--json"), laptop.run("report", "--json")
    assert (json.loads(overview.stdout)["next"], overview.stderr) == ("rsi init", "")
    assert json.loads(report.stdout)["host"] == "claude"
    assert report.stderr.count("note: using claude, although codex would fit as well") == 1
    assert json.loads(laptop.run("report", "--json", "--host", "CODEX").stdout)["host"] == "codex"

    with Terminal(laptop, "init", "--no-try", "--no-skill", "--verifier", "true", "--setup", "") as terminal:
        terminal.expect(r"Which host \(claude, codex\)")
        terminal.type("codex\n")
        assert terminal.finish() == 0
    assert json.loads((laptop.cwd / OWN).read_text()) == {"host": "codex", "verifier": "true"}
    assert sorted(os.listdir(laptop.cwd)) == [".git", ".rsi"]


def test_init_says_why_once_and_saves_the_host_until_a_flag_names_another(laptop):
    laptop.install(ALL)
    laptop.write("CLAUDE.md")

    first = laptop.run("init", "--no-try", "--json")
    assert first.stderr == "note: using claude, because the project has CLAUDE.md; --host names another\n"
    assert json.loads(first.stdout)["changed"] == ["host"]
    second = laptop.run("init", "--no-try", "--json", "--host", "omp")

    assert (json.loads(second.stdout)["host"], second.stderr) == ("omp", "")
    assert json.loads((laptop.cwd / OWN).read_text()) == {"host": "omp"}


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
