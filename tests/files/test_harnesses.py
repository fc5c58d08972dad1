"""The two sides of `trial --against` differ by what `git status` shows, and the trial says how."""

from dataclasses import replace

import pytest

from rsi_cli.adoption import working_tree
from rsi_cli.commands import trial
from rsi_cli.project import checkout
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.errors import Conflict
from rsi_core.trials import changes
from tests.files.scenes import SKILL, files_of, write

SKILL_PATH = ".claude/skills/lore/SKILL.md"


def difference(folder):
    committed, today = files_of(folder).harnesses("HEAD")
    return dict(changes.rows(changes.of(committed.changes_to(today))))


def test_each_kind_of_change_is_named(world):
    prompts = {f".pi/prompts/{name}.md": "one\ntwo\n" for name in ("gone", "ends", "mode")}
    app = world.repository("app", {"AGENTS.md": "one\ntwo\n", **prompts})
    write(
        app,
        {"AGENTS.md": "one\n2\n3\n", ".pi/prompts/ends.md": "one\r\ntwo\r\n", ".pi/prompts/new.md": "new\n"},
    )
    (app / ".pi/prompts/gone.md").unlink()
    (app / ".pi/prompts/mode.md").chmod(0o755)
    assert difference(app) == {
        "AGENTS.md": "modified, +2 -1",
        ".pi/prompts/ends.md": "only its line endings",
        ".pi/prompts/gone.md": "deleted, +0 -2",
        ".pi/prompts/mode.md": "only its executable bit",
        ".pi/prompts/new.md": "added, +1 -0",
    }


def test_an_ignored_skill_is_on_both_sides_and_a_new_clone_of_one_is_a_change(world):
    world.repository("skill", {"SKILL.md": SKILL})
    app = world.repository("app", {"AGENTS.md": "Be brief.\n", ".gitignore": ".pi/skills/mine/\n"})
    write(app, {".pi/skills/mine/SKILL.md": SKILL})
    assert all(".pi/skills/mine/SKILL.md" in side.files for side in files_of(app).harnesses("HEAD"))
    assert difference(app) == {}

    world.git(app, "clone", world.url("skill"), ".pi/skills/lore")
    assert difference(app) == {".pi/skills/lore/SKILL.md": "added, +5 -0"}


def test_an_edit_inside_a_submodule_is_a_change(world):
    world.repository("skill", {"SKILL.md": SKILL})
    app = world.repository("app", {})
    world.git(app, "submodule", "add", "../skill.git", ".pi/skills/lore")
    world.commit(app)
    write(app, {".pi/skills/lore/SKILL.md": f"{SKILL}And this.\n"})
    assert difference(app) == {".pi/skills/lore/SKILL.md": "modified, +1 -0"}


@pytest.mark.parametrize(
    ("host", "differing"),
    [
        ("claude", ["CLAUDE.md", SKILL_PATH, "pkg/CLAUDE.md", "docs/style.md", ".claude/settings.json"]),
        ("omp", ["CLAUDE.md", SKILL_PATH, "docs/style.md"]),
        ("pi", ["CLAUDE.md"]),
        ("codex", [".codex/hooks.json"]),
    ],
)
def test_a_change_counts_wherever_the_host_loads_it_and_a_url_gives_the_same_harness(world, host, differing):
    def files(text):
        texts = dict.fromkeys(("pkg/CLAUDE.md", "pkg/AGENTS.md", "docs/style.md", "src/app.py"), text)
        settings = dict.fromkeys((".claude/settings.json", ".codex/hooks.json"), f'{{"hooks": "{text}"}}')
        return {"CLAUDE.md": f"{text} @docs/style.md", SKILL_PATH: SKILL + text, **texts, **settings}

    app = world.repository("app", files("old") | {".gitignore": "build/\n"})
    write(app, files("new") | dict.fromkeys(("build/CLAUDE.md", "node_modules/a/CLAUDE.md"), "Not ours."))
    project = Project(app, app, in_git=True, settled_host=host)

    committed, today = Files(project).harnesses("HEAD")

    assert {change.path for change in committed.changes_to(today)} == set(differing)
    assert checkout.surface_of(project) == today
    with world.mirror(world.url("app")) as remote:
        assert replace(remote, layout=project.layout).surface(remote.head("main")) == committed


def test_a_document_that_only_one_side_imports_is_a_file_of_both(world):
    app = world.repository("app", {"CLAUDE.md": "Be brief.\n", "README.md": "About.\n"})
    write(app, {"CLAUDE.md": "@README.md\n"})
    committed, today = Files(Project(app, app, in_git=True, settled_host="claude")).harnesses("HEAD")
    assert committed.files["README.md"] == today.files["README.md"]


def test_new_nested_rules_are_not_written_where_git_would_not_list_them(world):
    app = world.repository("app", {".gitignore": "build/\nCLAUDE.md\n"})
    working_tree.require_findable(
        project := Project(app, app, in_git=True), {"src/CLAUDE.md": "src/CLAUDE.md"}
    )
    with pytest.raises(Conflict, match=r"Git ignores build/CLAUDE\.md"):
        working_tree.require_findable(project, {"build/CLAUDE.md": "build/CLAUDE.md"})


def test_root_rules_may_be_a_link_to_a_file_that_git_ignores(world):
    app = world.repository("app", {".gitignore": "team/\n"})
    working_tree.require_ordinary(project := Project(app, app, in_git=True), ["team/AGENTS.md"])
    working_tree.require_findable(project, {"AGENTS.md": "team/AGENTS.md"})
    with pytest.raises(Conflict, match=r"Git ignores team/AGENTS\.md"):
        working_tree.require_findable(project, {"pkg/AGENTS.md": "team/AGENTS.md"})


@pytest.mark.parametrize("in_git", [True, False])
def test_nested_files_that_git_ignores_count_unless_it_ignores_their_folder(world, in_git):
    app = world.repository("app", {".gitignore": "CLAUDE*.md\n.claude/\nbuild/\n", "pkg/a.py": ""})
    found = {"pkg/CLAUDE.local.md", "pkg/.claude/CLAUDE.md", "pkg/.claude/rules/a/b.md"}
    others = ("build/CLAUDE.md", "node_modules/a/CLAUDE.md", "pkg/.claude/settings.local.json")
    write(app, dict.fromkeys((*found, *others), "Be brief."))
    project = Project(app, app, in_git=in_git, settled_host="claude")

    assert set((surface := checkout.surface_of(project)).files) == found
    assert not in_git or Files(project).harnesses("HEAD") == (surface, surface)


@pytest.mark.parametrize(
    ("host", "clauses"),
    [
        (
            "claude",
            [
                "AGENTS.md (CLAUDE.md hides it: add the line `@AGENTS.md` to CLAUDE.md)",
                "pkg/AGENTS.md (CLAUDE.md hides it: add the line `@AGENTS.md` to pkg/CLAUDE.md)",
            ],
        ),
        (
            "codex",
            [
                f"{SKILL_PATH} (claude does: add --host claude)",
                "CLAUDE.md (claude does: add --host claude)",
                "docs/style.md (claude does: add --host claude)",
                "pkg/AGENTS.md (codex reads it only when it starts in pkg)",
            ],
        ),
    ],
)
def test_the_changed_files_that_the_host_does_not_load_are_named_with_the_reason(world, host, clauses):
    def files(text):
        names = ("AGENTS.md", "pkg/AGENTS.md", "docs/style.md", "src/app.py", "fixtures/a/AGENTS.md")
        return {"CLAUDE.md": f"{text} @docs/style.md", SKILL_PATH: SKILL + text, **dict.fromkeys(names, text)}

    app = world.repository("app", files("old") | {"lib/AGENTS.md": "The same."})
    write(app, files("new"))
    here = Files(Project(app, app, in_git=True, settled_host=host))

    said = trial.not_loaded(here, "HEAD", list(here.harnesses("HEAD")))

    assert said == f"{host} does not load {len(clauses)} changed files: {'; '.join(clauses)}."
