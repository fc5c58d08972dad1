"""What the real Codex makes of a change, in the load check and for `rsi report`."""

import pytest

import rsi_hosts
from rsi_core.harness.folder import read_surface
from rsi_core.harness.loading import expectations
from rsi_core.metering.prices import Prices
from rsi_hosts.protocol import Model
from rsi_worker.agents.stub_model import StubModel
from tests.hosts.codex.scenes import SUBAGENT, configure
from tests.loading.scenes import put, skill
from tests.support import direct

CODEX = rsi_hosts.get("codex")
# This is 18 bytes short of Codex's limit.
NEARLY_FULL = "".join(f"Rule {number:04}: keep it short.\n" for number in range(1310)).replace(": ", " ")
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ../hooked"}]}]}}


@pytest.fixture
def user(codex_alone):
    return codex_alone


def checked(user, files):
    """The problems of the change that writes these files, and how many of its texts have to reach the model."""
    bench, before = direct.Bench(user), read_surface(user.project, "", CODEX.layout)
    put(user.project, files)
    after = read_surface(user.project, "", CODEX.layout)
    with StubModel(isolated=False) as stub:
        made_up = Model("rehearsal", "model", Prices(), 1_000_000, 8192)
        output = bench.launch(
            CODEX.launcher(bench).load_check(bench, stub.endpoint, made_up, extensions=False)
        )
    listing = CODEX.loading.listing(output.text.encode())
    problems = expectations.problems(CODEX.loading, before, after, listing, stub.sent[0])
    said = {path: str(problem) for path, problem in problems.items()}
    return said, len(expectations.expected(CODEX.loading, before, after, listing))


def test_the_check_passes_what_takes_effect_and_names_each_file_that_does_not(user):
    put(user.cwd, {".agents/skills/old/SKILL.md": skill("old"), ".codex/hooks.json": HOOKS})
    put(user.cwd, {"shared/.keep": "", ".codex/skills": "-> ../shared"})
    working = {
        "AGENTS.md": "A new rule, with <tags> & an @sign.\r\n",
        ".agents/skills/prices/SKILL.md": skill("prices").replace("\n", "\r\n"),
        ".agents/skills/prices/scripts/run.sh": "true\n",
        ".codex/skills/prices/SKILL.md": skill("prices"),
        ".agents/skills/asked/SKILL.md": skill("asked"),
        ".agents/skills/asked/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
        ".codex/agents/counter.toml": SUBAGENT,
    }
    failing = {
        ".agents/skills/bare/SKILL.md": ("No frontmatter.\n", "does not load it"),
        ".agents/skills/marked/SKILL.md": (f"\ufeff{skill('marked')}", "does not load it"),
        ".agents/skills/old/SKILL.md": (skill("old", "Use it always."), "only the names of skills"),
        ".codex/agents/mute.toml": ('name = "mute"\ndescription = "Has no orders."\n', "does not send"),
    }

    problems, expected = checked(user, working | {path: text for path, (text, _) in failing.items()})

    assert (problems.keys(), expected) == (failing.keys(), 3)
    assert all(cause in problems[path] for path, (_, cause) in failing.items()), problems
    assert not (user.folder / "hooked").exists()


def test_the_users_settings_decide_where_rules_are_cut_and_whether_a_description_counts(user):
    assert len(NEARLY_FULL) == 32 * 1024 - 18
    put(user.cwd, {"AGENTS.md": NEARLY_FULL, ".agents/skills/old/SKILL.md": skill("old")})

    # The new rule reaches the model, and pushes the last one out.
    problems, _ = checked(user, {"AGENTS.md": f"Before all else, run the checks.\n{NEARLY_FULL}"})

    assert 'codex cuts it off at "Rule 1309 keep it short."' in problems["AGENTS.md"]

    configure(user, project_doc_max_bytes=40_000, features={"omit_skill_descriptions": False})
    change = {".agents/skills/old/SKILL.md": skill("old", "Use it always.")}
    assert checked(
        user, change | {"AGENTS.md": f"{NEARLY_FULL}At the very end, run the checks again.\n"}
    ) == ({}, 2)


def test_the_report_of_a_part_of_a_monorepo_asks_codex_and_runs_nothing_of_the_projects(user, model):
    started = f'mcp_servers.a = {{command = "touch", args = ["{user.folder}/served"]}}\n'
    off = 'skills.config = [{name = "off", enabled = false}]\nproject_doc_fallback_filenames = ["TEAM.md"]\n'
    (user.project / "AGENTS.md").unlink()
    put(user.cwd, {"TEAM.md": NEARLY_FULL[:-500], ".agents/skills/above/SKILL.md": skill("above")})
    put(user.cwd, {".codex/config.toml": started + off, "app/.rsi/settings.json": {"host": "codex"}})
    user.cwd /= "app"
    put(user.cwd, {"AGENTS.md": NEARLY_FULL[:1000].replace("Rule", "Own"), ".codex/agents/a.toml": SUBAGENT})
    put(user.cwd, {".agents/skills/on/SKILL.md": skill("on"), ".agents/skills/bare/SKILL.md": "Text.\n"})
    user.commit()

    report = user.run("report")

    assert report.code == 0, report
    assert "AGENTS.md: codex cuts it off" in report.out
    assert ("../.agents/skills/above/SKILL.md" in report.out, "a.toml: codex" in report.out) == (True, False)
    assert (model.calls, (user.folder / "served").exists()) == ([], False)
