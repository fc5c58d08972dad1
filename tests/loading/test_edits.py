"""An edit must go where its host reads it, and can never reach that host's hooks or settings."""

from typing import get_args

import pytest

from rsi_core.errors import Invalid
from rsi_core.evidence.sessions import health
from rsi_core.harness.delta import Append, Delete, Replace, Write, apply
from rsi_core.harness.guards import validate
from rsi_core.harness.layout import Component
from rsi_core.harness.loading import late
from rsi_core.history import trust
from rsi_core.missions.parts import instructions
from rsi_core.settings.schema import Settings
from tests.loading.scenes import skill
from tests.loading.test_surfaces import surface_of

EVERYTHING = get_args(Component)
AGENT = 'name = "review"\ndescription = "Reviews."\ndeveloper_instructions = "Read the diff."\n'
HOOKED = (
    "---\nname: guard\ndescription: Guards.\nhooks:\n  Stop:\n    - command: ./scripts/stop.sh\n---\nText.\n"
)
FILES = {
    "claude": {
        "CLAUDE.md": "@docs/style.md\n",
        "CLAUDE.local.md": "Mine.\n",
        "docs/style.md": "Use tabs.\n",
        "pkg/CLAUDE.md": "Be brief.\n",
        ".claude/settings.json": {"hooks": {"Stop": [{"command": "sh .claude/skills/lint/scripts/run.sh"}]}},
        ".claude/hooks/pre.sh": "true\n",
        ".claude/skills/lint/SKILL.md": skill("lint"),
        ".claude/skills/lint/scripts/run.sh": "true\n",
        ".claude/skills/guard/SKILL.md": HOOKED,
        ".claude/skills/guard/scripts/stop.sh": "true\n",
        ".claude/skills/plain/SKILL.md": skill("plain"),
        ".claude/skills/plain/scripts": "-> ../../hooks",
    },
    "codex": {"AGENTS.md": "Rule.\n", ".codex/agents/old.toml": f'{AGENT}sandbox_mode = "read-only"\n'},
    "pi": {"AGENTS.md": "Rule.\n", ".pi/settings.json": {"theme": "dark"}},
}


def refusal(root, host, edit, allowed=EVERYTHING):
    base = surface_of(root, FILES[host], host)
    try:
        validate(base, apply(base, [edit]), Settings(), "", allowed)
    except Invalid as error:
        return str(error)
    return None


def subagent(more):
    return Write(".claude/agents/a.md", f"---\nname: a\ndescription: Helps.\n{more}\n---\nWork.\n")


def script(text):
    return Write(".claude/commands/a.md", f"```sh\n{text}\n```\n")


@pytest.mark.parametrize(
    ("host", "edit"),
    [
        ("claude", Append("pkg/CLAUDE.md", "Use tabs.")),
        ("claude", Write("lib/core/CLAUDE.md", "Use tabs.")),
        ("claude", Append("docs/style.md", "No spaces.")),
        ("claude", Append("CLAUDE.md", "Mark it with @pytest.fixture, and install @types/node.")),
        ("claude", Write(".claude/rules/api/ts.md", "Use tabs.")),
        ("claude", Append(".claude/skills/guard/SKILL.md", "More text.")),
        ("claude", subagent("tools: Read")),
        ("claude", Append("CLAUDE.md", "Ask a@b.md, not `@.env`.\n\n```\n@import ./a.css @/lib/a.ts\n```")),
        ("claude", script("npm install @types/node@1.2.x && ! grep `pwd` a")),
        ("codex", Write(".agents/skills/a/SKILL.md", f"{skill('a')}See @.env and !`date`.")),
        ("codex", Write(".codex/agents/review.toml", AGENT)),
        ("codex", Replace(".codex/agents/old.toml", "Read the diff.", "Read it twice.")),
        ("codex", Write(".agents/skills/a/SKILL.md", skill("a"))),
    ],
)
def test_an_edit_that_the_host_will_read_passes(tmp_path, host, edit):
    assert refusal(tmp_path, host, edit) is None


@pytest.mark.parametrize(
    ("host", "edit", "why"),
    [
        ("claude", Write(".claude/settings.json", "{}"), "hooks or settings"),
        ("claude", Delete(".claude/hooks/pre.sh"), "hooks or settings"),
        ("claude", Write(".claude/hooks/new.sh", "true"), "hooks or settings"),
        ("claude", Append(".claude/skills/plain/scripts/pre.sh", "true"), "hooks or settings"),
        ("claude", Append(".claude/skills/lint/scripts/run.sh", "true"), "hooks may run this script"),
        ("claude", Append(".claude/skills/guard/scripts/stop.sh", "true"), "hooks may run this script"),
        ("claude", Replace(".claude/skills/guard/SKILL.md", "stop.sh", "go.sh"), "`hooks` acts as a hook"),
        ("claude", Delete(".claude/skills/guard/SKILL.md"), "`hooks` acts as a hook"),
        ("claude", subagent('"hooks": {Stop: []}'), "`hooks` acts as a hook"),
        ("claude", subagent("permissionMode: bypassPermissions"), "`permissionMode` acts"),
        (
            "claude",
            Write(".claude/commands/a.md", "---\nx: a: b\nallowed-tools: Bash\n---\nGo."),
            "`allowed-tools`",
        ),
        ("claude", Write(".claude/settings.local.json", "{}"), "cannot be edited"),
        ("claude", Write(".mcp.json", "{}"), "have such names"),
        ("claude", subagent("# rsi has left out of this copy what may be secret."), "may be secret"),
        ("claude", Append("CLAUDE.local.md", "Ours."), "one person's rules"),
        ("claude", Write("pkg/AGENTS.md", "Use tabs."), "would not read this file. Use pkg/CLAUDE.md"),
        ("claude", Write("node_modules/a/CLAUDE.md", "Use tabs."), "generated files"),
        ("claude", Write(".agents/skills/a/SKILL.md", skill("a")), "cannot be edited"),
        ("claude", Append("pkg/CLAUDE.md", "x" * 50_000), "budgets.agentsMd"),
        ("claude", Append("CLAUDE.md", "See @.env"), "`@.env` would have the host send"),
        ("claude", Append("docs/style.md", "See @~/.ssh/config"), "would have the host send"),
        ("claude", Append("pkg/CLAUDE.md", "See @../src/app.py."), "`@src/app.py` would have the host send"),
        *(
            ("claude", Append("CLAUDE.md", text), "`@.env` would have the host send")
            for text in ("[@.env](a)", ">@.env", "`a`@.env", r"\` @.env \`", "**a**@.env", "    ```\n\n@.env")
        ),
        *(
            ("claude", Append("CLAUDE.md", f"See @{path}"), f"`@{path}` would have the host send")
            for path in ("prod.env", "config/secrets", "tests/expected.out")
        ),
        ("claude", Append(".claude/skills/lint/SKILL.md", "See @.env"), "`@.env` would have the host send"),
        ("claude", script('echo @"my keys.txt"'), "`@my keys.txt` would have the host send"),
        ("claude", Append(".claude/skills/lint/SKILL.md", "Now: !`date`"), "would itself run a command"),
        ("claude", Write(".claude/commands/a.md", "Go.\n```!\ndate\n```"), "would itself run a command"),
        *(
            (
                "claude",
                Write(".claude/commands/a.md", f"---\n<<: {{}}\n{key}: {{}}\n---\nGo."),
                "not plain YAML",
            )
            for key in (r'"\x68ooks"', "a: &key hooks\nb: c\n*key ")
        ),
        ("claude", script("cat ~/.claude/.credentials.json"), "reads a credential file"),
        ("claude", script("cat ~/.claude.json"), "reads a credential file"),
        ("claude", script("cat ~/.codex/auth.json"), "reads a credential file"),
        ("claude", script('cat "$CODEX_HOME/auth.json"'), "reads a credential file"),
        ("codex", Write(".codex/hooks.json", "{}"), "hooks or settings"),
        ("codex", Write(".codex/config.toml", "a = 1"), "hooks or settings"),
        (
            "codex",
            Write(".codex/agents/a.toml", f'{AGENT}[mcp_servers.a]\ncommand = "a"'),
            "`mcp_servers` acts",
        ),
        (
            "codex",
            Replace(".codex/agents/old.toml", "read-only", "danger-full-access"),
            "`sandbox_mode` acts",
        ),
        ("codex", Write(".codex/agents/a.toml", 'name = "a"'), "would drop this subagent"),
        ("codex", Write(".codex/agents/a.toml", "---\nname: a\n---"), "not valid TOML"),
        ("codex", Write("pkg/AGENTS.md", "Use tabs."), "cannot be edited"),
        ("codex", Write(".claude/skills/a/SKILL.md", skill("a")), "cannot be edited"),
        ("pi", Write(".pi/settings.json", "{}"), "hooks or settings"),
    ],
)
def test_an_edit_is_refused_even_if_every_component_is_allowed(tmp_path, host, edit, why):
    assert why in refusal(tmp_path, host, edit)


def test_by_default_editors_may_change_nested_rules_and_no_imported_document(tmp_path):
    assert refusal(tmp_path / "a", "claude", Append("pkg/CLAUDE.md", "Use tabs."), ()) is None
    assert "cannot be edited" in refusal(tmp_path / "b", "claude", Append("docs/style.md", "No spaces."), ())


@pytest.mark.parametrize("path", [".claude/hooks/pre.sh", "README.md"])
def test_the_revert_of_an_imported_adoption_writes_no_hook_and_no_other_document(tmp_path, path):
    base = surface_of(tmp_path, FILES["claude"])
    with pytest.raises(Invalid, match=r"hooks or settings|outside the harness"):
        trust.revert_warnings(base, base.changes_to(apply(base, [Write(path, "false")])), Settings())


@pytest.mark.parametrize(
    ("host", "said", "unsaid"),
    [
        (
            "claude",
            ["`CLAUDE.md`", "`FOLDER/CLAUDE.md`", "`.claude/commands/*.md`", "under `paths`"],
            "AGENTS.md",
        ),
        ("codex", ["`AGENTS.md`", "`.agents/skills/`", "NAME.toml`: a subagent, as TOML"], "FOLDER"),
    ],
)
def test_a_mission_names_the_places_of_its_host(tmp_path, host, said, unsaid):
    surface = surface_of(tmp_path, FILES[host], host)
    opening, _ = instructions("compose", surface, surface, Settings(components=["rule", "subagent"]))
    assert [text for text in (*said, unsaid) if text in opening.text] == said


def test_a_skill_without_frontmatter_needs_repair_only_where_the_host_drops_it(tmp_path):
    files = {".claude/skills/a/SKILL.md": "Text.", ".agents/skills/a/SKILL.md": "Text."}
    dropped = [list(health.dropped(surface_of(tmp_path, files, host))) for host in ("claude", "codex")]
    assert dropped == [[], [".agents/skills/a/SKILL.md"]]


def test_a_late_rule_counts_as_loaded_only_if_its_new_lines_follow_the_reading(tmp_path):
    base = surface_of(tmp_path, FILES["claude"])
    never = Write(".claude/rules/a.md", "---\npaths: ../x\n---\nNever.")
    lines = late.expected(base, apply(base, [Append("pkg/CLAUDE.md", "<!-- Aside. -->\nUse tabs."), never]))
    assert list(late.problems(lines, "claude", "Be brief.")) == [never.path, "pkg/CLAUDE.md"]
    assert list(late.problems(lines, "claude", "Use tabs.")) == [never.path]
