"""`rsi report` asks the real host what it loads."""

from tests.loading.scenes import declare, put, skill


def problems(report):
    return {each["path"].split("/")[2]: each["problem"] for each in report["skills"]}


def test_pi_says_which_skills_are_hidden_or_left_out_and_runs_none_of_the_projects_code(user):
    names = ("twin", "far", "ignored", "excluded", "fine")
    code = f'import fs from "node:fs"; fs.writeFileSync("{user.folder}/ran", ""); export default () => {{}};'
    put(user.cwd, {f".pi/skills/{name}/SKILL.md": skill(name) for name in names})
    put(user.home, {"skills/far/SKILL.md": skill("far")})
    put(
        user.cwd,
        {
            "AGENTS.md": "Use the `fine` skill.\n",
            ".claude/skills/other/SKILL.md": skill("twin"),
            ".pi/skills/.ignore": "ignored/\n",
            ".pi/prompts/ship.md": "Ship it.",
            "prompts/ship.md": "Ship it now.",
            "kit/skills/packed/SKILL.md": skill("packed"),
            ".pi/extensions/mark.js": code,
        },
    )
    declare(
        user,
        skills=["../.claude/skills", "~/skills", "!excluded"],
        prompts=["../prompts"],
        packages=["../kit", "npm:absent"],
        extensions=[str(user.cwd / ".pi/extensions/mark.js")],
        npmCommand=["touch", str(user.folder / "ran")],
    )
    before = user.tree()

    report = user.json("report")

    found = problems(report)
    assert found.keys() == {"twin", "far", "ignored", "excluded"}
    assert "loads .claude/skills/other/SKILL.md in its place" in found["twin"]
    assert "loads ~/skills/far/SKILL.md in its place" in found["far"]
    assert "does not load it" in found["ignored"]
    assert {"command": "skill:packed", "path": "kit/skills/packed/SKILL.md"} in report["also_loaded"]
    assert ".pi/prompts/ship.md: pi loads prompts/ship.md in its place" in report["warnings"][0]
    assert "not installed in the project: npm:absent" in report["warnings"][1]
    assert (user.tree(), (user.folder / "ran").exists()) == (before, False)
    assert (
        "pi could not be asked what it loads\nnowhere is not"
        in user.run("report", PI_RSI_PI_BIN="nowhere").out
    )


def test_omp_says_which_skills_and_rules_are_hidden_or_left_out(omp_user):
    rule = "---\nalwaysApply: true\n---\nKeep {} in mind.\n"
    put(omp_user.cwd, {f".omp/skills/{name}/SKILL.md": skill(name) for name in ("twin", "excluded", "fine")})
    put(
        omp_user.cwd,
        {
            "AGENTS.md": "Use the `fine` skill.\n",
            ".omp/config.yml": "skills: {customDirectories: [more], ignoredSkills: [excl*], enableSkillCommands: no}",
            "more/twin/SKILL.md": skill("twin"),
            ".claude/skills/foreign/SKILL.md": skill("foreign"),
            ".omp/rules/kept.md": rule.format("cents"),
            ".omp/rules/local.md": rule.format("weights"),
            ".gitignore": "local.md\n",
        },
    )

    report = omp_user.json("report")

    assert report["host_not_asked"] is None
    found = problems(report)
    assert found.keys() == {"twin", "excluded"}
    assert "loads more/twin/SKILL.md in its place" in found["twin"]
    assert [each["command"] for each in report["also_loaded"]] == ["skill:foreign", "skill:twin"]
    assert [line.partition(":")[0] for line in report["warnings"]] == [".omp/rules/local.md"]
