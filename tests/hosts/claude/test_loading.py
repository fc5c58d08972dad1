"""What the load check and `rsi report` learn from the real Claude Code."""

import json

from rsi_core.harness.folder import read_surface
from rsi_core.harness.loading import expectations, host_files, late
from rsi_core.harness.surface import File
from rsi_hosts.claude.launch import Launcher
from rsi_hosts.claude.layout import LAYOUT
from rsi_hosts.claude.loading import LOADING
from rsi_hosts.scripting import Call
from rsi_worker.agents.stub_model import StubModel
from tests.hosts.claude.scenes import Bench, hook, subagent
from tests.loading.scenes import put, skill

MANUAL = "---\ndescription: Only by hand.\ndisable-model-invocation: true\n---\nGo.\n"


def problems(user, edits):
    """Makes the edits, and returns what the load check has against each file."""
    before = read_surface(user.project, "", LAYOUT)
    put(user.cwd, edits)
    files = before.files | {path: File.at(user.cwd / path) for path in edits}
    after, bench = before.model_copy(update={"files": files}), Bench(user)
    held_back = late.expected(before, after)
    reads = [user.write(opener, "Text.\n") for opener in {each.opener for each in held_back}]
    with StubModel(isolated=False, calls=[Call("Read", {"file_path": str(path)}) for path in reads]) as stub:
        output = bench.launch(Launcher(bench).load_check(bench, stub.endpoint, None, extensions=False))
    listing = LOADING.listing(output.text.encode())
    found = expectations.problems(LOADING, before, after, listing, stub.sent[0])
    found |= late.problems(held_back, "claude", stub.sent[-1])
    return {path: str(problem) for path, problem in found.items()}


def test_each_component_is_proved_and_each_that_has_no_effect_is_named(claude_alone):
    user, long = claude_alone, "Some words to fill the file.\n" * 1500
    # On a model with a larger context than this one's, a nested file is cut later.
    user.choose("claude-opus-4-5")
    values = {"claudeMdExcludes": ["**/excluded.md"], "skillOverrides": {"off": "off", "bare": "name-only"}}
    existing = {
        "CLAUDE.md": "Own. @docs/style.md @docs/excluded.md\n",
        "docs/style.md": "Style.\n",
        "docs/excluded.md": "Old.\n",
        "big/CLAUDE.md": long,
        "kept/linked/SKILL.md": skill("linked"),
        ".claude/skills/linked": "-> ../../kept/linked",
        ".claude/skills/taken/SKILL.md": skill("taken"),
        ".claude/rules/noted.md": "A rule.\n\n<!-- a note -->\n",
        ".claude/settings.json": values | hook("SessionStart", command="touch ran"),
    }
    put(user.cwd, existing)
    sound = {
        "CLAUDE.md": f"{existing['CLAUDE.md']}\n<!-- rsi:begin -->\n- New <rule> & more.\n<!-- rsi:end -->\n",
        "docs/style.md": "Style.\nUse tabs.\n",
        "pkg/CLAUDE.md": "Nested rule.\n",
        ".claude/rules/always.md": "Always.\n",
        ".claude/rules/scoped.md": "---\npaths: src/**/*.py\n---\nScoped rule.\n",
        ".claude/skills/new/SKILL.md": skill("other-name"),
        ".claude/skills/new/scripts/run.sh": "true\n",
        ".claude/skills/linked/SKILL.md": skill("linked", "Reworded."),
        ".claude/skills/manual/SKILL.md": MANUAL,
        ".claude/skills/late/SKILL.md": "---\ndescription: For the web.\npaths: web/**\n---\nGo.\n",
        ".claude/commands/git/push.md": "# Push\n\nPush it.\n",
        ".claude/commands/by-hand.md": MANUAL,
        ".claude/agents/counter.md": subagent("counter"),
    }
    idle = {
        "docs/excluded.md": ("New.\n", "does not load it"),
        "big/CLAUDE.md": (f"{long}Past the cut.\n", "the file may be too long"),
        ".claude/rules/noted.md": ("A rule.\n\n<!-- a note\nUse spaces. -->\n", "strips HTML comments"),
        ".claude/skills/off/SKILL.md": (MANUAL, "does not load it"),
        ".claude/skills/bare/SKILL.md": (skill("bare"), 'does not send "All about bare."'),
        ".claude/skills/wordy/SKILL.md": (skill("wordy", "Words. " * 250), "does not send"),
        ".claude/commands/taken.md": ("Go.\n", "loads .claude/skills/taken/SKILL.md in its place"),
        ".claude/agents/nameless.md": ("Work.\n", "does not load it"),
    }

    found = problems(user, sound | {path: text for path, (text, _) in idle.items()})

    assert found.keys() == idle.keys()
    assert [path for path, (_, said) in idle.items() if said not in found[path]] == []
    assert not (user.cwd / "ran").exists()


def test_a_claude_md_hides_agents_md_unless_it_imports_it(claude_alone):
    user = claude_alone
    (user.cwd / "CLAUDE.md").unlink()
    put(user.cwd, {"AGENTS.md": "Shared.\n"})
    assert list(problems(user, {"AGENTS.md": "One.\n", "CLAUDE.local.md": "Mine.\n"})) == ["AGENTS.md"]
    assert problems(user, {"AGENTS.md": "Two.\n", "CLAUDE.local.md": "@AGENTS.md\n"}) == {}


def test_a_report_asks_the_host_without_a_model_and_runs_nothing_of_the_projects(claude_alone, model):
    user, ran = claude_alone, claude_alone.folder / "ran"
    values = {"skillOverrides": {"off": "off"}, "apiKeyHelper": f"touch {ran}"}
    files = {f"app/.claude/skills/{name}/SKILL.md": skill(name) for name in ("on", "off")}
    files |= {"app/.claude/settings.json": values | hook("SessionStart", command=f"touch {ran}")}
    files |= {"app/.rsi/settings.json": {"host": "claude"}, ".claude/skills/above/SKILL.md": skill("above")}
    put(user.cwd, files | {"app/CLAUDE.md": "Use the skill `on`."})
    user.cwd /= "app"

    report = user.json("report", XDG_CONFIG_HOME=str(user.folder))

    assert report["host_not_asked"] is None
    assert [each["path"] for each in report["skills"]] == [".claude/skills/off/SKILL.md"]
    assert {each["path"] for each in report["also_loaded"]} == {
        "../CLAUDE.md",
        "../.claude/skills/above/SKILL.md",
    }
    assert (model.calls, ran.exists()) == ([], False)


def test_host_files_hold_only_the_keys_that_decide_what_loads_and_notes_name_what_probes_lack(tmp_path):
    root = tmp_path / "project"
    values = {
        "claudeMdExcludes": ["a.md"],
        "env": {"DATABASE": "SECRET", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"},
        "permissions": {"deny": ["Skill(deploy)", "Bash(curl SECRET)"]},
        "enabledPlugins": {"lint@ours": True, "old@ours": False},
        **hook("Stop", command="SECRET"),
    }
    put(root, {"AGENTS.md": "Rule.", ".git/HEAD": "", ".claude/settings.json": values})
    put(tmp_path, {"CLAUDE.md": "Above."})

    found = host_files.find(LOADING, root, "", read_surface(root, "", LAYOUT))

    assert json.loads(found.settings[".claude/settings.json"]) == {
        "claudeMdExcludes": ["a.md"],
        "env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"},
        "permissions": {"deny": ["Skill(deploy)"]},
    }
    notes = "\n".join(found.notes)
    assert "CLAUDE.md hides this project's AGENTS.md" in notes
    assert ("lint@ours" in notes, "old@ours" in notes) == (True, False)
