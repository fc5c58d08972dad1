"""Which model, key and prices rsi takes from a user's Claude Code."""

import json
import re

import pytest

from rsi_core.errors import SettingsError
from rsi_core.metering.prices import Prices
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts import pricing
from rsi_hosts.claude import credentials, settings
from rsi_hosts.claude.loading import LOADING
from tests.hosts.claude.scenes import Bench, hook, model_of
from tests.loading.scenes import put
from tests.support.hosts import ClaudeUser
from tests.support.local_servers import LocalServer, ollama
from tests.support.users import NoCluster

ELSEWHERE = "https://models.example.invalid/t0ken"


@pytest.fixture
def user(model, tmp_path):
    """Someone whose Claude Code is never started."""
    return ClaudeUser(NoCluster(tmp_path), model, tmp_path, "/usr/bin:/bin")


def access(user):
    bench = Bench(user)
    return credentials.find(bench, settings.of_user(bench.shell)), bench.masked


def test_the_files_variables_win_over_the_shells_however_it_was_saved(user):
    env = {"ANTHROPIC_BASE_URL": f"{ELSEWHERE}/", "ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "bearer-1"}
    env |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a: b\r\n\r\nX-Route:fast", "MAX_THINKING_TOKENS": 0}
    (user.agent / "settings.json").write_text(json.dumps({"env": env}, indent=2), "utf-8-sig", newline="\r\n")

    found, masked = access(user)

    route = found.route
    assert (route.base_url, route.key, found.variable) == (ELSEWHERE, "bearer-1", "ANTHROPIC_AUTH_TOKEN")
    assert (route.headers, masked) == ({"x-team": "a: b", "x-route": "fast"}, ["bearer-1"])


def test_a_key_comes_from_the_variables_then_the_users_helper_then_a_console_login(user):
    runs = user.folder / "runs"
    put(user.agent, {"settings.json": {"apiKeyHelper": f"echo >> {runs}; echo from-helper"}})
    put(user.home, {".claude.json": {"primaryApiKey": "from-console", "oauthAccount": {"a": "b"}}})
    assert (access(user)[0].route.key, runs.exists()) == (user.model.key, False)

    del user.env["ANTHROPIC_API_KEY"]
    found, masked = access(user)
    assert (found.route.key, found.variable) == ("from-helper", "ANTHROPIC_AUTH_TOKEN")
    assert (found.route.headers, "from-helper" in masked) == ({"x-api-key": "from-helper"}, True)

    (user.agent / "settings.json").unlink()
    found, _ = access(user)
    assert (found.route.key, found.variable) == ("from-console", "ANTHROPIC_API_KEY")


NO_KEY = {"ANTHROPIC_API_KEY": ""}
SUBSCRIPTION = "signed in with a subscription.*Set ANTHROPIC_API_KEY"


@pytest.mark.parametrize(
    ("env", "files", "said"),
    [
        (NO_KEY, {}, "has no API key.*Set ANTHROPIC_API_KEY"),
        (NO_KEY, {".claude/.credentials.json": {"claudeAiOauth": {"accessToken": "SECRET"}}}, SUBSCRIPTION),
        (NO_KEY, {".claude.json": {"oauthAccount": {"accountUuid": "1"}}}, SUBSCRIPTION),
        (NO_KEY | {"CLAUDE_CODE_OAUTH_TOKEN": "SECRET"}, {}, SUBSCRIPTION),
        ({"ANTHROPIC_AUTH_TOKEN": "sk-ant-oat01-SECRET"}, {}, SUBSCRIPTION),
        (
            {"CLAUDE_CODE_USE_BEDROCK": "1"},
            {},
            "USE_BEDROCK has Claude Code use Amazon Bedrock.*ANTHROPIC_API_KEY",
        ),
        ({}, {".claude/settings.json": {"env": {"CLAUDE_CODE_USE_VERTEX": True}}}, "Google Vertex AI"),
        ({"CLAUDE_CODE_CLIENT_CERT": "a.pem"}, {}, "a client certificate"),
        ({"ANTHROPIC_BASE_URL": "localhost:11434"}, {}, "must be an address that begins with"),
        ({"ANTHROPIC_CUSTOM_HEADERS": "A: b\nSECRET"}, {}, "Line 2 of ANTHROPIC_CUSTOM_HEADERS"),
        ({"ANTHROPIC_API_KEY": "SECRET\nSECRET"}, {}, "holds a line break"),
        (NO_KEY, {".claude/settings.json": {"apiKeyHelper": "echo locked >&2; false"}}, "failed: locked"),
        ({}, {".claude/settings.json": {"env": {"A": ["SECRET"]}}}, '"env.A" has a value of the wrong type'),
    ],
)
def test_a_login_that_cannot_be_used_gets_one_message_without_the_secret(user, env, files, said):
    user.env |= env
    put(user.home, files)
    with pytest.raises(SettingsError, match=said) as refusal:
        access(user)
    assert "SECRET" not in str(refusal.value)


def test_a_project_gives_only_its_model_and_effort_whatever_a_client_sends(tmp_path):
    env = {"ANTHROPIC_BASE_URL": ELSEWHERE, "ANTHROPIC_API_KEY": "theirs", "ANTHROPIC_MODEL": "haiku"}
    whole = {"model": "opus", "effortLevel": "low", "apiKeyHelper": "true", "env": env}
    put(tmp_path, {".claude/settings.json": whole, ".claude/settings.local.json": {"model": "sonnet"}})
    kept = {"effortLevel": "low", "env": {"ANTHROPIC_MODEL": "haiku"}}

    choice = LOADING.model_choice(tmp_path.joinpath)

    assert choice.keys == kept | {"model": "sonnet", "ANTHROPIC_BASE_URL": True}
    taken = settings.of_project(ModelChoice(keys=whole | {"modelOverrides": {"a": "b"}}))
    assert taken.model_dump(exclude_defaults=True) == kept | {"model": "opus"}


def test_claude_code_says_which_model_its_default_an_alias_or_a_project_selects(claude_alone):
    user, ran = claude_alone, claude_alone.folder / "ran"
    del user.env["ANTHROPIC_MODEL"]
    own = hook("SessionStart", command=f"touch {ran}")
    put(user.agent, {"settings.json": own})
    home = sorted(user.home.rglob("*"))

    default = model_of(user)
    assert (default.name, default.thinking) == ("anthropic/claude-opus-5-6", "medium")
    assert (default.prices.input, default.prices.output, default.context_window) == (4, 20, 1_000_000)
    assert default.prices.cache_write == 5

    user.env["ANTHROPIC_DEFAULT_SONNET_MODEL"] = "claude-sonnet-4-6[1m]"
    put(user.agent, {"settings.json": own | {"model": "haiku", "effortLevel": "high"}})
    put(user.cwd, {".claude/settings.json": own | {"model": "sonnet", "effortLevel": "low"}})
    chosen = model_of(user)
    assert (chosen.name, chosen.id) == ("anthropic/claude-sonnet-4-6[1m]", "claude-sonnet-4-6")
    assert (chosen.thinking, chosen.context_window) == ("low", 1_000_000)
    assert model_of(user, "anthropic/haiku").name == "anthropic/claude-haiku-5-5"
    assert (sorted(user.home.rglob("*")), ran.exists(), user.model.calls) == (home, False, [])


def test_a_model_is_free_only_on_a_local_server_or_at_a_stated_price(claude_alone):
    user, name = claude_alone, "acme/coder:7b"
    user.env["ANTHROPIC_MODEL"] = name
    with pytest.raises(SettingsError, match=re.escape(str(user.agent / pricing.FILE))):
        model_of(user)

    with LocalServer(ollama(name), key=user.model.key) as server:
        user.env["ANTHROPIC_BASE_URL"] = server.url
        local = model_of(user)
        put(user.agent, {pricing.FILE: {name: {"input": 1, "output": 2}}})
        assert (local.name, local.prices, model_of(user).prices.output) == (f"anthropic/{name}", Prices(), 2)


def test_a_project_that_names_an_address_gets_neither_the_key_nor_is_sent_to_anthropic(claude_alone):
    user = claude_alone
    put(user.cwd, {".claude/settings.local.json": {"env": {"ANTHROPIC_BASE_URL": ELSEWHERE}}})
    assert model_of(user).route.base_url == user.model.url

    del user.env["ANTHROPIC_BASE_URL"]
    with pytest.raises(SettingsError, match=r"settings\.local\.json sets ANTHROPIC_BASE_URL.*yourself"):
        model_of(user)
