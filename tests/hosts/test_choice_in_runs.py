"""Choosing a host from what the ledger knows, and from a fetched commit."""

import json

from tests.bulk.fleet import bulk, listed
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

    done = user.run("report", "--json")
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
    batch = bulk(user, "probe", "--fake", listed(user, f"file://{user.project}"), "Look.")
    [strangers] = bulk(user, "report", batch["batch"])["repositories"]
    assert (strangers["host"], strangers["overruled"]) == ("pi", ["host"])
    assert probe("--trust")["host"] == "codex"


def test_a_candidate_is_tried_on_the_host_of_its_run(user):
    user.write(".rsi/suite.toml", '[[task]]\nid = "a"\nprompt = "Work."\ncheck = "true"\n')
    edits = user.write("../edits.txt", '<edits><append path="AGENTS.md">Be brief.</append></edits>')
    made = user.json("reflect", "--edits", edits, "--host", "codex")

    tried = user.json("trial", made["candidates"][0]["label"], "--fake", "--detach", "--max-rollouts", 2)

    assert (made["host"], tried["host"]) == ("codex", "codex")
