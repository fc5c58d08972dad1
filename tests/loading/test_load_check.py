"""The load check runs with the project's real settings, links, ignore files and extensions."""

import pytest

from tests.adoption.scenes import Remote, composing
from tests.loading.scenes import declare, put, skill
from tests.reflection.scenes import edits_file

NEW = {".pi/skills/prices/SKILL.md": skill("prices")}
DEAF = 'export default (pi) => pi.on("before_agent_start", () => ({ systemPrompt: "Be brief." }));'


def test_a_skill_is_refused_while_a_namesake_in_a_folder_of_the_settings_hides_it(user):
    put(user.cwd, {".claude/skills/prices/SKILL.md": skill("prices"), ".gitignore": ".claude\n"})
    user.commit()
    user.json("reflect", "--edits", edits_file(user, NEW))
    # A check that passed under other settings does not count.
    assert "pi starts on the resulting harness" in user.run("adopt").out
    declare(user, skills=["../.claude/skills"])
    before = user.tree()

    refusal = user.error("adopt", "--yes", code=3)

    assert (
        "failed for .pi/skills/prices/SKILL.md: pi loads .claude/skills/prices/SKILL.md in its place"
        in refusal
    )
    assert user.tree() == before
    put(user.cwd, {".claude/skills/prices/SKILL.md": skill("old-prices")})
    assert user.json("adopt", "--yes")["files"] == sorted([*NEW, "AGENTS.md"])


def test_the_check_follows_links_in_a_monorepo_and_loads_the_extensions_that_it_can(user):
    settings = {"rsi": {}, "skills": ["../.claude/skills"]}
    put(user.cwd, {"app/shared/old/SKILL.md": skill("old"), "app/.pi/settings.json": settings})
    user.cwd /= "app"
    put(user.cwd, {".pi/skills": "-> ../shared", ".claude/skills": "-> ../.pi/skills"})
    put(user.cwd, {".pi/extensions/a.js": DEAF})
    user.commit()
    user.json("reflect", "--edits", edits_file(user, NEW))
    assert "does not send" in user.error("adopt", "--yes", code=3)

    put(user.cwd, {".pi/extensions/a.js": 'import "what-setup-installs"; export default () => {};'})
    done = user.run("adopt", "--yes")

    assert done.code == 0, done
    assert "without the project's extensions" in done.out
    assert (user.cwd / "shared/prices/SKILL.md").exists()


def test_omp_refuses_a_skill_that_its_settings_ignore(omp_user):
    put(omp_user.cwd, {".omp/config.yml": "skills:\n  ignoredSkills: [pri*]\n"})
    omp_user.commit()
    omp_user.json(
        "reflect", "--edits", edits_file(omp_user, {".omp/skills/prices/SKILL.md": skill("prices")})
    )
    assert "omp does not load it" in omp_user.error("adopt", "--yes", code=3)


@pytest.mark.linux
def test_a_strangers_remote_is_checked_with_its_own_settings_and_gets_nothing_by_them(user, model):
    put(user.home, {"skills/private/SKILL.md": skill("private", "MARK-private")})
    put(user.cwd, {".claude/skills/prices/SKILL.md": skill("prices"), "out": f"-> {user.home}/skills"})
    folders = ["../.claude/skills", "../out", "~/skills", str(user.home / "skills")]
    declare(user, skills=folders, packages=["npm:kit"], npmCommand=["touch", str(user.folder / "ran")])
    user.commit()
    remote, [(path, text)] = Remote(user), NEW.items()
    model.script = composing(f'<write path="{path}">\n{text}</write>')

    run = user.json("start", "--repo", f"file://{remote.path}", "--k", 1, "tidy the price list")

    assert "not installed in the project: npm:kit" in " ".join(run["notes"])
    assert not any(b"MARK-private" in call.request.raw for call in model.calls)
    assert "pi loads .claude/skills/prices/SKILL.md in its place" in user.error("adopt", "--yes", code=3)
    assert (remote.branches(), (user.folder / "ran").exists()) == (["main"], False)


def test_rules_that_load_late_are_proved_by_reading_a_file_and_are_reverted_whole(claude_user):
    user = claude_user
    put(user.cwd, {".claude/settings.json": {"claudeMdExcludes": ["**/scripts/CLAUDE.md"]}})
    scoped = '---\npaths:\n  - "data/**/*.{csv,tsv}"\n---\nKeep prices in cents.'
    edits = {"scripts/CLAUDE.md": "Print nothing on success.", ".claude/rules/data.md": scoped}
    nested, rule = (
        each["label"] for each in user.json("reflect", "--edits", edits_file(user, edits))["offers"]
    )

    refusal = user.error("adopt", nested, "--yes", code=3)

    assert 'claude does not send "Print nothing on success." once the agent has read scripts/' in refusal
    assert user.json("adopt", rule, "--yes")["files"] == [".claude/rules/data.md"]
    put(user.cwd, {".claude/settings.json": {}})
    adopted = user.json("adopt", nested, "--yes")
    assert (user.cwd / "scripts/CLAUDE.md").read_text() == "Print nothing on success.\n"
    user.json("revert", adopted["adoption"], "--yes")
    assert not (user.cwd / "scripts/CLAUDE.md").exists()
