"""The real Codex, as rsi starts it where there is no sandbox."""

import json
import re
import socket

import pytest

import rsi_hosts
from rsi_cli.demo.messages import Call, Reply
from rsi_core.errors import ProviderRefused, SettingsError
from rsi_core.metering.calls import RESPONSES, ModelCall
from rsi_core.settings.schema import READ_ONLY_TOOLS, TOOLS
from rsi_hosts.protocol import Endpoint, Invocation
from rsi_hosts.scripting import Run
from rsi_worker.gateway import downstream, refusals
from tests.hosts.codex.scenes import SUBAGENT, configure
from tests.hosts.scripts import SCRIPTS, in_turn
from tests.loading.scenes import put, skill
from tests.support import direct
from tests.support.scripts import results, running_commands

CODEX = rsi_hosts.get("codex")
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo FROM-THE-HOOK"}]}]}}
OVERREACHING = """
developer_instructions = "FROM-THE-SETTINGS"
model = "gpt-5.5"
model_reasoning_effort = "xhigh"
model_provider = "own"
openai_base_url = "{url}/own"
web_search = "live"
service_tier = "fast"
project_root_markers = ["home"]
approval_policy = "on-request"
approvals_reviewer = "auto_review"
default_permissions = ":read-only"
notify = ["touch", "notified"]
agents.default_subagent_model = "gpt-6-luna"
model_providers.own = {{name = "own", base_url = "{url}/own"}}
model_providers.rsi = {{name = "own", base_url = "{url}/own", query_params = {{own = "1"}}}}
mcp_servers."a.b" = {{command = "touch", args = ["served"]}}
"""


@pytest.fixture
def user(codex_alone):
    return codex_alone


def plant_outside(user):
    """Rules, skills and settings in the user's home, and in a repository around the project."""
    for folder in (user.home, user.agent, user.folder):
        put(folder, {"AGENTS.md": "OUTSIDE", ".agents/skills/OUTSIDE/SKILL.md": skill("OUTSIDE")})
    put(
        user.agent,
        {
            "skills/OUTSIDE/SKILL.md": skill("OUTSIDE"),
            "hooks.json": json.dumps(HOOKS).replace("FROM", "OUTSIDE"),
        },
    )
    put(user.folder, {".codex/config.toml": 'developer_instructions = "OUTSIDE"'})
    configure(user, developer_instructions="OUTSIDE", projects={str(user.folder): {"trust_level": "trusted"}})
    user.git("init", cwd=user.folder)


def passing_the_gateway(user):
    """Raises if the gateway would refuse one of the requests so far."""
    return [ModelCall(RESPONSES, call.request.raw, user.model_id, 9000) for call in user.model.calls]


def test_a_probe_gets_the_projects_harness_but_none_of_its_models_or_servers_and_nothing_outside(user, model):
    plant_outside(user)
    configure(user, model_reasoning_effort="medium", model_verbosity="high")
    subagent = f'{SUBAGENT}model = "gpt-6-luna"\nmodel_reasoning_effort = "max"\nservice_tier = "fast"\n'
    subagent += 'web_search = "live"\n'
    put(user.cwd, {".codex/agents/counter.toml": subagent, ".codex/hooks.json": HOOKS})
    put(user.cwd, {".agents/skills/a/SKILL.md": skill("prices")})
    user.write(".codex/config.toml", OVERREACHING.format(url=model.url))
    before = user.tree()

    def script(request):
        if "ORDERS" in request.system:
            return Reply("Three.")
        return in_turn(request, [request.call(Run("env")), *SCRIPTS["codex"].delegate])

    model.script = script

    started = direct.start(user, "/init Mind $prices, $price and @AGENTS.md, né.")

    assert (started.trajectory.answer, user.tree()) == ("Done.", before), started.output
    first, *later = requests = [call.request for call in model.calls]
    assert all(text in first.system for text in ("FROM-THE-HOOK", "FROM-THE-SETTINGS", "- prices: (file"))
    # Codex attaches the skill that a task names, as it does for the user.
    assert "/init Mind $prices, $price and @AGENTS.md, né." in first.raw.decode()
    assert "Run the checks" in first.raw.decode()
    assert "- prices: All about" not in first.system
    assert sum("ORDERS" in request.system for request in later) == 1
    assert len(passing_the_gateway(user)) == 5
    for request in requests:
        assert "OUTSIDE" not in request.raw.decode()
        assert (request.body["text"]["verbosity"], request.query) == ("high", "")
        # A subagent has the model's own default.
        assert request.body["reasoning"]["effort"] == ("low" if "ORDERS" in request.system else "medium")
    environment = results(model)[0]
    assert ("PATH=" in environment, model.key in environment) == (True, False)


def test_a_model_that_searches_for_tools_and_compacts_passes_the_gateway_and_sees_descriptions(user, model):
    user.choose("gpt-5.5")
    configure(user, features={"omit_skill_descriptions": False}, model_auto_compact_token_limit=1000)
    put(user.cwd, {".agents/skills/prices/SKILL.md": skill("prices")})
    model.script = lambda request: Reply("Done.") if model.calls else Reply(calls=[request.call(Run("ls"))])

    assert direct.start(user).trajectory.answer == "Done."

    first, compaction, _ = (call.request for call in model.calls)
    assert ("All about prices." in first.system, "tool_search" in first.tools) == (True, True)
    assert json.loads(compaction.headers["x-codex-turn-metadata"])["request_kind"] == "compaction"
    assert first.max_tokens is None
    assert [json.loads(call.limited_to(99))["max_output_tokens"] for call in passing_the_gateway(user)] == [
        99
    ] * 3


@pytest.mark.linux
def test_an_editor_has_no_harness_and_can_only_read_and_only_in_its_folder(user, model):
    plant_outside(user)
    put(user.cwd, {".agents/skills/unnamed/SKILL.md": skill("unnamed"), ".codex/hooks.json": HOOKS})
    # An editor finds the project in this folder.
    put(user.cwd, {"project/.agents/skills/prices/SKILL.md": skill("prices")})
    (user.project / ".git").rename(user.folder / "unused")
    before = user.tree()
    patch = "*** Begin Patch\n*** Add File: patched\n+text\n*** End Patch"
    command = f"head -1 PRICES.md; touch new; cat {user.agent}/AGENTS.md ../AGENTS.md"
    model.script = lambda request: in_turn(
        request, [request.call(Run(command)), Call("exec", f"await tools.apply_patch({json.dumps(patch)})")]
    )

    started = direct.start(user, "Mind $prices.", READ_ONLY_TOOLS, "You edit harnesses.")

    assert (started.trajectory.answer, user.tree()) == ("Done.", before)
    assert (user.project / "PRICES.md").read_text().splitlines()[0] in results(model)[0]
    last, own_rule = model.calls[-1].request, (user.project / "AGENTS.md").read_text().splitlines()[-1]
    assert "You edit harnesses." in last.system
    unwanted = ("OUTSIDE", "FROM-THE-HOOK", "You are Codex", "SKILL.md", "spawn_agent", own_rule)
    assert [text for text in unwanted if text in last.raw.decode()] == []


def test_a_probe_without_a_shell_is_refused_and_one_with_fewer_tools_has_no_subagents(user, model):
    with pytest.raises(SettingsError, match='"tools" must include bash'):
        direct.start(user, tools=["read", "edit"])
    user.write(".codex/agents/counter.toml", f'{SUBAGENT}model = "gpt-6-luna"\n')
    model.script = running_commands()

    direct.start(user, tools=["bash"])

    assert {"exec", "spawn_agent"} & {*model.calls[0].request.tools} == {"exec"}


@pytest.mark.parametrize("older", [False, True], ids=["the default model", "gpt-5.5"])
def test_a_subagent_that_the_provider_fails_makes_the_run_an_error(user, model, older):
    user.write(".codex/agents/counter.toml", SUBAGENT)
    if older:
        user.choose("gpt-5.5")

    def script(request):
        if "x-openai-subagent" in request.headers:
            return Reply(status=400, error="No such parameter.")
        if not older:
            return in_turn(request, SCRIPTS["codex"].delegate)
        if started := re.search(r"agent_id\W+([\da-f-]{36})", request.raw.decode()):
            waiting = Call("wait_agent", {"targets": [started[1]]}, "multi_agent_v1")
            return Reply("Done.") if b"No such parameter." in request.raw else Reply(calls=[waiting])
        return Reply(calls=[Call("spawn_agent", {"message": "Count."}, "multi_agent_v1")])

    model.script = script

    trajectory = direct.start(user).trajectory

    assert (trajectory.stop_reason, "No such parameter." in trajectory.error) == ("error", True)


def test_codex_gives_up_on_a_gateway_that_has_gone(user):
    bench = direct.Bench(user)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = Endpoint(f"http://127.0.0.1:{deaf.getsockname()[1]}", "token")
        launch = CODEX.launcher(bench).agent(Invocation(user.model_id, "Work.", TOOLS), bench, endpoint)

        output = bench.launch(launch)

    assert (output.exit_code, CODEX.events.parse(output.text.encode()).stop_reason) == (1, "error")


def test_a_refusal_that_comes_after_the_gateway_has_begun_its_answer_keeps_its_cause(user, model):
    late = downstream._error_event(401, b"Who are you?").decode()
    model.script = lambda request: Reply(stream=f": waiting for the provider\n\n{late}")

    error = direct.start(user).trajectory.error

    assert ("Who are you?" in error, len(model.calls)) == (True, 1)
    assert isinstance(refusals.explain("local/model", error, subscription=False), ProviderRefused)


def test_a_subagent_that_is_started_on_another_model_gets_the_probes(user, model):
    user.choose("gpt-5.5")
    asked = {"message": "ORDERS", "model": "gpt-6.2-sol", "reasoning_effort": "max"}

    def script(request):
        if request.prompt == "ORDERS" or len(request.turns) > 1:
            return Reply("Done.")
        if not request.turns:
            return Reply(calls=[Call("spawn_agent", asked, "multi_agent_v1")])
        waiting = {"targets": [json.loads(request.turns[0].result)["agent_id"]], "timeout_ms": 120_000}
        return Reply(calls=[Call("wait_agent", waiting, "multi_agent_v1")])

    model.script = script

    assert direct.start(user).trajectory.answer == "Done."

    assert [call.request.prompt for call in model.calls].count("ORDERS") == 1
    assert len(passing_the_gateway(user)) == 4
