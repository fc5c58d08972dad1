"""Each side of a trial gets exactly its own harness, whatever the task's commit had."""

from tests.loading.scenes import put, skill
from tests.support.scripts import requests, running_commands
from tests.trials.scenes import write_suite

LIST = "grep -r -o -h --exclude-dir=.git -E '(OLD|BASE|NEW|SECRET)-[a-z]+' . | sort | tr '\\n' ' '"


def harness(side):
    hook = {"type": "command", "command": f"true {side}-settings"}
    return {
        "CLAUDE.md": f"{side}-root\n\n@docs/{side}.md\n",
        f"docs/{side}.md": f"{side}-import\n",
        f"{side}/CLAUDE.md": f"{side}-nested\n",
        f".claude/skills/{side.lower()}/SKILL.md": skill(side.lower(), f"{side}-skill"),
        f".claude/hooks/{side}.sh": f"true {side}-hook\n",
        ".claude/settings.json": {"hooks": {"Stop": [{"hooks": [hook]}]}, "env": {"DATABASE": "SECRET-env"}},
    }


def test_neither_side_has_a_file_of_the_other_or_of_the_tasks_commit_or_a_secret(claude_user, model):
    user = claude_user
    servers = {"mcpServers": {"db": {"env": {"TOKEN": "SECRET-mcp"}}}}
    put(user.cwd, {".mcp.json": servers, ".claude/settings.local.json": {"env": {"A": "SECRET-local"}}})
    for side, earlier in (("OLD", ""), ("BASE", "OLD"), ("NEW", "BASE")):
        for path in harness(earlier) if earlier else ():
            (user.cwd / path).unlink()
        put(user.cwd, harness(side))
        if side != "NEW":
            user.commit()
    write_suite(user, "true", prompts=["look around"], ref="HEAD^")
    before = user.tree()
    model.script = running_commands(LIST, "echo changed | tee CLAUDE.md */CLAUDE.md .claude/hooks/*")

    run = user.json("trial", "--against", "HEAD", "--max-rollouts", 2)

    seen = {
        frozenset(asked.turns[0].result.partition("\n")[0].split())
        for asked in requests(model)
        if asked.turns
    }
    parts = ("root", "import", "nested", "skill", "hook", "settings")
    # No rules import the oldest document any more, so it is one of the task's own files.
    assert seen == {
        frozenset({"OLD-import", *(f"{side}-{part}" for part in parts)}) for side in ("BASE", "NEW")
    }
    assert {file["path"] for file in run["trial"]["changes"]} == {*harness("BASE"), *harness("NEW")}
    assert user.tree() == before
