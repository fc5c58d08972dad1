"""Choosing a host from what the ledger knows, and from a fetched commit."""

import json

from tests.support.laptop import path_with
from tests.support.scripts import running_commands

UNSEEN = "test ! -e .rsi/suite.toml && test ! -e .rsi/library"


def move_to_claude_files(user, **settings):
    user.git("rm", "-r", ".pi")
    user.git("mv", "AGENTS.md", "CLAUDE.md")
    user.write(".rsi/settings.json", json.dumps(settings))
    user.write(".rsi/suite.toml", "# Held out.\n")
    user.write(".rsi/library/INDEX.md", "")
    user.commit()
    user.env["PATH"] += f":{path_with(user.folder, 'claude')}"


def test_a_projects_first_real_run_keeps_it_on_pi_and_its_suite_is_hidden(user):
    user.model.script = running_commands()
    move_to_claude_files(user, verifier=UNSEEN)

    assert user.json("probe", "--fake", "--host", "pi", "Look.")["host"] == "pi"
    assert json.loads(user.run("--json").out)["host"] == "claude"
    run = user.json("probe", "--host", "pi", "--model", "local/model", "Look.")
    assert [probe["status"] for probe in run["probes"]] == ["passed"]

    done = user.run("probe", "--fake", "--json", "Look.")
    assert json.loads(done.out)["host"] == "pi"
    assert done.err.count("note: using pi, because the project's first run was on it") == 1


def test_a_worker_takes_the_host_and_the_settings_from_the_commit(user):
    move_to_claude_files(user, verifier=UNSEEN)

    def probe(*flags):
        return user.json("probe", "--fake", "--repo", f"file://{user.project}", *flags, "Look.")

    run = probe("--trust")
    assert (run["host"], run["probes"][0]["status"]) == ("claude", "passed")
    assert any("using claude, because" in note and "CLAUDE.md" in note for note in run["notes"])

    user.write(user.home / ".config/rsi/settings.json", '{"host": "pi"}')
    user.write(".rsi/settings.json", '{"host": "codex"}')
    user.commit()
    assert (probe("--trust")["host"], probe()["host"]) == ("codex", "pi")
