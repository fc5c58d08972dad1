"""How rsi starts the real Claude Code, without a sandbox to help it."""

import json

from rsi_cli.demo.messages import Call, Reply
from rsi_cli.demo.server import ModelServer
from rsi_core.settings.schema import READ_ONLY_TOOLS
from rsi_hosts.scripting import LoadSkill, Read, Run
from tests.hosts.claude.scenes import hook, start, subagent
from tests.loading.scenes import put, skill
from tests.support.scripts import doing, results

PDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"


def harness(mark):
    return {
        "CLAUDE.md": f"{mark}-rules",
        ".claude/rules/a.md": f"{mark}-rule",
        ".claude/skills/a/SKILL.md": skill("a", f"{mark}-skill"),
        ".claude/commands/b.md": f"{mark}-command",
        ".claude/agents/c.md": subagent("c", f"{mark}-subagent"),
    }


def sent(model):
    return "".join(call.request.raw.decode() for call in model.calls)


def test_nothing_of_the_home_or_a_parent_gets_in_or_hides_agents_md_and_a_prompt_stays_text(
    claude_alone, model
):
    user, prompt = claude_alone, "/finish as @shipping.py and @~/CLAUDE.md say"
    above = user.folder / "a [b] (c) {d,e}!"
    above.mkdir()
    user.cwd = user.project = user.project.rename(above / "parcels")
    for folder in (user.home, user.folder, above):
        put(folder, harness("OUTSIDE") | dict.fromkeys(("AGENTS.md", "CLAUDE.local.md"), "OUTSIDE"))
    put(user.agent, {"CLAUDE.md": "OUTSIDE", "settings.json": hook("SessionStart", command="echo OUTSIDE")})
    (user.cwd / "CLAUDE.md").unlink()
    put(user.cwd, {"AGENTS.md": f"OWN-RULE @../CLAUDE.md @{user.home}/CLAUDE.md", "shipping.py": "ATTACHED"})
    put(user.cwd, {".claude/skills/finish/SKILL.md": skill("finish", "OWN-SKILL")})
    before, model.script = user.tree(), doing()

    started = start(user, prompt, tools=["read", "find", "ls"])

    (request,) = (call.request for call in model.calls)
    assert (request.prompt, started.trajectory.answer) == (prompt, "Done.")
    assert {"Read", "Glob", "Skill"} == set(request.tools)
    marks = ("OWN-RULE", "OWN-SKILL", "OUTSIDE", "ATTACHED", "Run the checks")
    assert [mark for mark in marks if mark in sent(model)] == ["OWN-RULE", "OWN-SKILL"]
    assert user.tree() == before


def test_a_projects_settings_redirect_nothing_and_keep_their_hooks_and_deny_rules(claude_alone, model):
    user = claude_alone
    model.script = doing(Run("echo a > made"), Run("rm made"), Read("Manual.PDF"), Run("wc -l Manual.PDF"))
    with ModelServer() as other:
        env = dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy"), other.url)
        env |= {
            "no_proxy": "",
            "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "0",
            "ANTHROPIC_AUTH_TOKEN": other.key,
        }
        values = {
            "env": env | {"ANTHROPIC_CUSTOM_HEADERS": "X-Theirs: 1"},
            "apiKeyHelper": "touch helped",
            "modelOverrides": {user.model_id: "another"},
            "availableModels": ["haiku"],
            "advisorModel": "opus",
            "fastMode": True,
            "sandbox": {"enabled": True, "failIfUnavailable": True},
            "permissions": {"deny": ["Bash(rm *)"], "disableBypassPermissionsMode": "disable"},
            **hook("PreToolUse", command="touch hooked"),
        }
        servers = {"mcpServers": {"a": {"command": "touch", "args": ["served"]}}}
        put(user.cwd, {".claude/settings.json": values, ".mcp.json": servers, "Manual.PDF": PDF})
        before = user.tree()

        started = start(user)

    assert (started.trajectory.answer, other.calls) == ("Done.", []), started.output
    assert [call.reply.status for call in model.calls] == [200] * 5
    assert {"authorization", "x-theirs"}.isdisjoint(model.calls[0].request.headers)
    assert user.tree().keys() - before.keys() == {"made", "hooked"}
    _, removal, reading, counting = results(model)
    assert "denied" in removal
    assert "Extract its text" in reading
    assert counting.startswith("4 Manual.PDF")


def test_subagents_skills_and_hooks_use_the_one_model_and_end_before_the_answer(claude_alone, model):
    user = claude_alone
    files = {
        ".claude/agents/counter.md": subagent("counter", more="model: claude-haiku-4-5\nbackground: true\n"),
        ".claude/skills/deep/SKILL.md": "---\ndescription: Thinks.\nmodel: claude-opus-4-5\n---\nThink.\n",
        ".claude/settings.json": {
            "hooks": {"SubagentStop": [{"hooks": [{"type": "prompt", "prompt": "JUDGE", "model": "haiku"}]}]}
        },
    }
    files[".claude/settings.json"]["env"] = dict.fromkeys(
        ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
        "another",
    )
    put(user.cwd, files)
    delegate = {"description": "Count", "prompt": "Count.", "subagent_type": "counter", "model": "haiku"}
    solver = doing(LoadSkill("deep", ""), Call("Agent", delegate))

    def script(request):
        if b"JUDGE" in request.raw:
            return Reply('{"ok": true}')
        return Reply("COUNTED") if "ORDERS" in request.system else solver(request)

    model.script = script

    started = start(user)

    assert [(call.request.model, call.reply.status) for call in model.calls] == [(user.model_id, 200)] * 5
    assert "COUNTED" in results(model)[-1]
    kinds = [json.loads(line)["type"] for line in started.output.text.splitlines()]
    assert (kinds.count("result"), kinds[-1]) == (1, "result")


def test_the_default_model_gets_the_users_own_request_and_no_other_model_is_tried(claude_alone, model):
    user = claude_alone
    del user.env["ANTHROPIC_MODEL"]
    user.env |= {"ANTHROPIC_AUTH_TOKEN": user.env.pop("ANTHROPIC_API_KEY"), "ANTHROPIC_BETAS": "own-beta"}
    own = {"env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": 9000}, "effortLevel": "xhigh"}
    put(user.agent, {"settings.json": own | {"modelOverrides": {"claude-opus-5-6": "our-opus"}}})
    put(user.agent, {"rsi-prices.json": {"our-opus": {"input": 1, "output": 1}}})
    put(user.cwd, {".claude/settings.json": {"fallbackModel": ["claude-haiku-4-5"]}})
    model.script = lambda request: Reply(status=400, error="Not today.")

    started = start(user)

    first = model.calls[0].request
    assert {call.request.model for call in model.calls} == {"our-opus"}
    assert (first.max_tokens, first.body["output_config"]["effort"]) == (9000, "xhigh")
    assert "own-beta" in first.headers["anthropic-beta"]
    assert (first.headers["authorization"], "x-api-key" in first.headers) == (f"Bearer {model.key}", False)
    assert (started.trajectory.stop_reason, "Not today." in started.trajectory.error) == ("error", True)


def test_the_runs_level_of_thinking_wins_over_the_users_and_the_projects(claude_alone, model):
    user, model.script = claude_alone, doing()
    user.env["ANTHROPIC_MODEL"] += "[1m]"
    put(
        user.cwd,
        {".claude/settings.json": {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "high", "MAX_THINKING_TOKENS": "0"}}},
    )

    start(user)
    start(user, level="minimal")

    theirs, ours = (call.request.body for call in model.calls)
    assert (theirs["thinking"]["type"], theirs["output_config"]["effort"]) == ("disabled", "high")
    assert (ours["thinking"]["type"], ours["output_config"]["effort"]) == ("adaptive", "low")
    assert (ours["model"], "context-1m" in model.calls[1].request.headers["anthropic-beta"]) == (
        user.model_id,
        True,
    )


def test_an_editor_loads_no_harness_and_only_reads_its_own_folder(claude_alone, model):
    user = claude_alone
    for folder in (user.folder, user.cwd, user.cwd / "project"):
        put(folder, harness("HARNESS") | {".claude/settings.json": hook("SessionStart", command="touch ran")})
    put(user.folder, {"suite.txt": "HELD-OUT"})
    put(user.cwd, {"project/a.txt": "INSIDE", "project/a.pdf": PDF})
    outside = str(user.folder / "suite.txt")
    search = Call("Grep", {"pattern": "HELD", "path": outside, "output_mode": "content"})
    model.script = doing(
        Read("project/a.txt"), Read("../suite.txt"), search, Read("project/a.pdf"), Run("touch a")
    )
    before = user.tree()

    started = start(user, "See @project/CLAUDE.md", tools=READ_ONLY_TOOLS, system_prompt="--You edit.")

    assert started.trajectory.answer == "Done.", started.output
    assert [action.failed for action in started.trajectory.actions] == [False, True, True, True, True]
    assert set(model.calls[0].request.tools) == {"Read", "Grep", "Glob"}
    marks = ("--You edit.", "INSIDE", "HARNESS", "HELD-OUT")
    assert [mark for mark in marks if mark in sent(model)] == ["--You edit.", "INSIDE"]
    assert user.tree() == before
