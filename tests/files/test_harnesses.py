"""The two sides of `trial --against` differ by what `git status` shows, and the trial says how."""

from rsi_core.trials import changes
from tests.files.scenes import SKILL, files_of, write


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
