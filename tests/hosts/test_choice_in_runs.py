"""Choosing a host from what the ledger knows, and from a fetched commit."""

import json
import re

from tests.bulk.fleet import bulk, listed, remote, repository
from tests.support.laptop import path_with
from tests.support.recording import write_trouble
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

    detached = probe("--trust", "--detach")
    assert detached["host"] is None
    run = user.ended(detached)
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


def test_a_list_stays_on_pi_if_claude_code_has_no_key_and_a_reflection_says_that_once(user, claude_path):
    user.model.script = running_commands()
    move_to_claude_files(user)
    user.env["PATH"] = f"{claude_path}:{user.env['PATH']}"
    user.git("clone", "--bare", user.project, bare := user.folder / "bare.git")
    flags = "--trust", "--model", "local/model", "--max-usd", 1

    batch = bulk(user, "probe", *flags, listed(user, user.project, bare), "Look.")

    rows = bulk(user, "report", batch["batch"])["repositories"]
    assert [(row["host"], row["reason"]) for row in rows] == [("pi", None)] * 2

    write_trouble(user)
    user.write(".rsi/settings.json", '{"host": "claude"}')
    done = user.run("reflect")
    assert (done.out + done.err).count("Claude Code has no API key") == 1
    assert "errored as forecast did" in done.err


def test_a_batch_puts_a_new_skill_where_the_named_hosts_read_it(user):
    hosts = ["pi", "codex"]
    both = listed(user, repository(user, "folder", hosts=hosts), remote(user, "bare", hosts=hosts))

    batch = bulk(user, "start", "--fake", "--trust", both, "Tidy.")

    rows = bulk(user, "report", batch["batch"])["repositories"]
    diffs = [user.run("diff", "--run", row["run"]).out for row in rows]
    assert [re.findall(r"\+ b/(\S+)/skills/", diff) for diff in diffs] == [[".agents"]] * 2
