"""Choosing a host from what the ledger knows, and from a fetched commit."""

import json
from dataclasses import replace

from tests.support.laptop import path_with

UNSEEN = "test ! -e .rsi/suite.toml && test ! -e .rsi/library"


def move_to_claude_files(user, **settings):
    user.git("rm", "-r", ".pi")
    user.git("mv", "AGENTS.md", "CLAUDE.md")
    user.write(".rsi/settings.json", json.dumps(settings))
    user.write(".rsi/suite.toml", "# Held out.\n")
    user.write(".rsi/library/INDEX.md", "")
    user.commit()


def test_a_projects_first_real_run_keeps_it_on_pi_and_its_suite_is_hidden(user, worker):
    worker.profile = replace(worker.profile, hosts=["pi", "claude"])
    worker.report()
    worker.faked = {"probe"}
    move_to_claude_files(user, verifier=UNSEEN)
    user.env["PATH"] += f":{path_with(user.folder, 'claude')}"

    assert user.json("probe", "--fake", "--host", "pi", "Look.")["host"] == "pi"
    assert json.loads(user.run("--json").out)["host"] == "claude"
    run = user.json("probe", "--host", "pi", "--model", "local/model", "Look.")
    assert [probe["status"] for probe in run["probes"]] == ["passed"]

    done = user.run("probe", "--fake", "--json", "Look.")
    assert json.loads(done.out)["host"] == "pi"
    assert done.err.count("note: using pi, because the project's first run was on it") == 1


def test_a_worker_takes_the_host_and_the_settings_from_the_commit(user, worker):
    worker.profile = replace(worker.profile, hosts=["pi", "claude", "codex"])
    worker.report()
    move_to_claude_files(user, verifier=UNSEEN, maxUsd=50)

    def probe(*flags):
        return user.json("probe", "--fake", "--trust", "--repo", f"file://{user.project}", *flags, "Look.")

    run = probe()
    assert (run["host"], run["max_usd"], run["probes"][0]["status"]) == ("claude", 50, "passed")
    assert any("using claude, because" in note and "CLAUDE.md" in note for note in run["notes"])

    user.write(user.home / ".config/rsi/settings.json", '{"host": "pi"}')
    assert probe()["host"] == "pi"
    user.write(".rsi/settings.json", '{"host": "codex"}')
    user.commit()
    assert (probe()["host"], probe("--host", "claude")["host"]) == ("codex", "claude")
