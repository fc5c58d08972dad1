"""The gate in a project that names several hosts. The load checks start the real programs."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest

from rsi_cli.adoption.steps import wait
from rsi_core.errors import Refused
from tests.adoption.scenes import read
from tests.cli.terminal import Terminal
from tests.loading.scenes import put, skill
from tests.reflection.scenes import edits_file
from tests.support.hosts import ClaudeUser, CodexUser
from tests.support.recording import write_trouble
from tests.web.scenes import Reader, link

NEW = {".agents/skills/prices/SKILL.md": skill("prices")}


def give(worker, *hosts):
    worker.profile = replace(worker.profile, hosts=list(hosts))
    worker.report()


@pytest.fixture
def joining(ledger, worker, model, tmp_path, agent_path, claude_path, codex_path):
    """Makes the user of one host, in a team that names others. The worker has them all."""
    with ExitStack() as stack:

        def join(kind, *others):
            stack.enter_context(worker.working())
            path = os.pathsep.join([claude_path, codex_path, agent_path])
            someone = stack.enter_context(kind(ledger, model, tmp_path, path))
            someone.settings(hosts=[someone.host, *others])
            worker.shell = {name: value for name, value in someone.env.items() if not name.startswith("RSI_")}
            give(worker, someone.host, *others)
            return someone

        yield join


def appending(user, path):
    edits = f'<edits><append path="{path}">- Round every price to whole cents.</append></edits>'
    user.json("reflect", "--edits", user.write("../edits.xml", edits))


def test_the_gate_says_what_claude_code_would_not_see_and_its_fixes_work(joining, ledger):
    user = joining(CodexUser, "claude")
    put(user.cwd, {"CLAUDE.md": "Be brief.\n"})
    user.commit()
    user.json("reflect", "--edits", edits_file(user, NEW))

    (claude,) = user.json("adopt")["review"]["other_hosts"]

    unread, hidden = claude["missed"]
    assert (claude["host"], claude["status"]) == ("claude", "misses")
    assert hidden == {
        "path": "AGENTS.md",
        "why": "CLAUDE.md hides AGENTS.md from claude",
        "fix": "Add the line `@AGENTS.md` to CLAUDE.md.",
    }
    assert unread["why"] == "claude reads skills from .claude/skills, and not from .agents/skills"
    events = user.write("../events.jsonl", "")
    shown = user.run("adopt", RSI_EVENTS_FILE=str(events)).out
    for text in (shown, json.loads(events.read_text())["question"]["review"]):
        assert "claude would not see the change to AGENTS.md: CLAUDE.md hides" in text
        assert "claude starts on" not in text
    assert ledger.sql("SELECT count(*) FROM steps WHERE kind = 'crosscheck'") == [(1,)]

    user.write("CLAUDE.md", "Be brief.\n\n@AGENTS.md\n")
    subprocess.run(unread["fix"].split("`")[1], shell=True, cwd=user.cwd, check=True)
    adopted = user.json("adopt", "--yes")

    assert adopted["other_hosts"] == [
        {"host": "claude", "status": "loads", "missed": [], "why_unchecked": None}
    ]
    assert read(user, ".claude/skills/prices/SKILL.md").startswith("---\nname: prices")


def test_the_dashboard_warns_of_the_cut_that_codex_makes_before_it_approves(joining, team):
    user = joining(ClaudeUser, "codex")
    long = "".join(f"- Parcel {number} goes by the usual carrier.\n" for number in range(1000))
    put(user.cwd, {"AGENTS.md": long, "CLAUDE.md": "@AGENTS.md\n"})
    user.commit()
    user.env["RSI_TOKEN"], before = team.token(), user.tree()
    appending(user, "CLAUDE.md")
    lead = Reader(link(team.client()))

    preview = lead.get("runs/1/review")
    warned = lead.approve(preview)

    assert "not checked on codex" in preview.text
    assert "Nothing is approved yet" in warned.text
    cut = re.search(r'codex would not see the change to AGENTS.md: codex cuts it off at "(.+?)"', warned.text)
    assert abs(long.index(cut[1]) - 32 * 1024) < len(cut[1])
    assert "rsi adopt edit0 --run 1" in lead.approve(warned).text
    assert user.json("adopt")["files"] == ["AGENTS.md"]
    user.json("revert", 1)
    assert user.tree() == before


def test_a_change_that_would_hide_another_hosts_rules_is_refused(joining, team):
    user = joining(CodexUser, "pi")
    user.git("mv", "AGENTS.md", "CLAUDE.md")
    user.commit()
    user.env["RSI_TOKEN"], before = team.token(), user.tree()
    appending(user, "AGENTS.md")

    refusal = user.error("adopt", "--yes", code=3)

    assert "a new AGENTS.md would hide CLAUDE.md from pi. Run `ln -s CLAUDE.md AGENTS.md`" in refusal
    client = team.client()
    approval = {"review": "review:1", "files": client.get("/runs/1/steps/review:1")["review"]["files"]}
    with pytest.raises(Refused, match=r"would hide CLAUDE\.md"):
        wait(client, "1", client.post("/runs/1/approvals", approval)["name"])
    assert user.tree() == before


def test_a_host_that_is_not_installed_or_that_no_worker_has_is_named_as_unchecked(user, worker):
    user.settings(hosts=["pi", "omp", "codex"])
    worker.shell["PI_RSI_OMP_BIN"] = "/nowhere/omp"
    give(worker, "pi", "omp")
    user.json("reflect", "--edits", edits_file(user, {".pi/skills/prices/SKILL.md": skill("prices")}))

    done = user.run("adopt", "--yes")

    assert done.code == 0, done
    assert "not checked on codex: No worker that takes steps has codex. Install codex on a worker" in done.out
    assert "not checked on omp: PI_RSI_OMP_BIN names /nowhere/omp, which is not a program" in done.out
    assert [host for host in ("pi", "omp", "codex") if f"{host} starts on" in done.out] == ["pi"]
    assert (user.cwd / ".agents/skills/prices/SKILL.md").exists()

    user.json("mode", "auto")
    write_trouble(user)
    assert "It was not checked on codex" in user.run("reflect", "--no-model").out

    user.settings(hosts=["pi", "cursor"])
    assert 'settings.json: each of "hosts" should be' in user.error("reflect", code=2)


def test_remotes_are_forecast_on_a_host_that_the_workers_have(joining):
    user = joining(ClaudeUser)
    listed = user.write("../list", "https://git.example.com/shop.git\n")

    with Terminal(user, "bulk", "probe", listed, "look around") as terminal:
        terminal.type("n\n")
        assert terminal.finish() == 3, terminal.text

    assert re.search(f"Forecast for 1 run: .* on anthropic/{user.model_id}", terminal.text)
