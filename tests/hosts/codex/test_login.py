"""rsi calls the model that the user's Codex would call, in the same way, or says why it cannot."""

import json
from urllib.parse import parse_qsl

import pytest

import rsi_hosts
from rsi_cli.demo.messages import Reply
from rsi_core.errors import MissingProgram, ProviderRefused, SettingsError
from rsi_core.metering.prices import Prices
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts import pricing
from rsi_hosts.codex.login import Login
from tests.hosts.codex.scenes import configure, provide
from tests.support import direct
from tests.support.local_servers import LocalServer, ollama

LOADING = rsi_hosts.get("codex").loading
STORED = {"auth_mode": "apikey", "OPENAI_API_KEY": "stored-key"}
CHATGPT = {"auth_mode": "chatgpt", "OPENAI_API_KEY": "unused", "tokens": {"access_token": "made-up"}}
FREE = {"input": 0, "output": 0}


@pytest.fixture
def user(codex_alone):
    return codex_alone


def found(user, wanted=None, **project):
    bench = direct.Bench(user)
    bench.choice = lambda: ModelChoice(keys=project)
    return Login(bench).model(wanted)


def write_json(user, name, values):
    (user.agent / name).write_text(json.dumps(values))


@pytest.mark.parametrize(
    ("provider", "variables", "key"),
    [
        ({"env_key": "MINE", "experimental_bearer_token": "unused"}, {"MINE": "overridden"}, "from-dotenv"),
        ({"requires_openai_auth": True}, {"OPENAI_API_KEY": "unused"}, "stored-key"),
        ({"requires_openai_auth": True}, {"CODEX_API_KEY": "from-shell"}, "from-shell"),
        ({"auth": {"command": "echo", "args": ["printed"]}}, {}, "printed"),
        ({}, {"CODEX_API_KEY": "unused"}, ""),
    ],
)
def test_the_model_key_headers_and_query_are_those_that_codex_sends(user, model, provider, variables, key):
    headers = {"http_headers": {"X-Team": "a"}, "env_http_headers": {"X-Key": "EXTRA", "X-None": "UNSET"}}
    once = {"request_max_retries": 0, "stream_max_retries": 0}
    provide(user, **{"env_key": None, **provider, **headers, **once}, query_params={"api-version": "1"})
    configure(user, model=None)
    write_json(user, "auth.json", STORED)
    (user.agent / ".env").write_text('export MINE="from-dotenv"\r\nCODEX_API_KEY=unused\r\n')
    user.env |= {"EXTRA": "b", **variables}
    user.run("Work.", program=["codex", "exec"])
    sent = model.calls[0].request
    write_json(user, pricing.FILE, {sent.model: FREE})

    ours = found(user)

    assert (ours.name, ours.thinking) == (f"local/{sent.model}", sent.body["reasoning"]["effort"])
    assert ours.route.key == sent.headers.get("authorization", "").removeprefix("Bearer ") == key
    assert ours.route.headers == {"X-Team": sent.headers["x-team"], "X-Key": sent.headers["x-key"]}
    assert ours.route.query == dict(parse_qsl(sent.query)) == {"api-version": "1"}


def test_a_name_comes_before_the_project_which_comes_before_a_profile_and_the_users_default(user):
    configure(user, model_reasoning_effort="high")
    other = {"other": {"base_url": "http://127.0.0.1:1/other", "experimental_bearer_token": "other-key"}}
    configure(user, "deep.config.toml", model="gpt-5.5", model_provider="other", model_providers=other)
    write_json(user, pricing.FILE, dict.fromkeys([user.model_id, "gpt-5.5", "a/b", "@deep"], FREE))

    def chosen(wanted, **project):
        model = found(user, wanted, **project)
        assert found(user, model.name, **project) == model
        return model.name, model.thinking, model.route.key == "other-key"

    assert chosen(None) == (f"local/{user.model_id}", "high", False)
    assert chosen("@deep") == ("@deep/gpt-5.5", "high", True)
    assert chosen("@deep", model="a/b", model_reasoning_effort="none") == ("@deep/a/b", "off", True)
    assert chosen("gpt-5.5", model="a/b") == ("local/gpt-5.5", "high", False)
    # A project names a model, and never a provider or a profile.
    assert chosen(None, model="@deep", model_provider="other") == ("local/@deep", "high", False)


def test_openai_has_its_listed_prices_and_can_be_moved_and_the_agent_folder_too(user):
    user.agent = user.folder / "elsewhere"
    user.agent.mkdir()
    user.env |= {"CODEX_HOME": "../elsewhere", "OPENAI_API_KEY": "plain-key", "OPENAI_PROJECT": "one"}

    usual = found(user)

    assert (usual.route.base_url, usual.route.key) == ("https://api.openai.com/v1", "plain-key")
    assert (usual.provider, usual.route.headers) == ("openai", {"OpenAI-Project": "one"})
    assert usual.prices.output > usual.prices.input > 0

    text = f'model = "gpt-5.5"\nopenai_base_url = "{user.model.url}/v1"\n'
    (user.agent / "config.toml").write_text(text, "utf-8-sig", newline="\r\n")
    write_json(user, pricing.FILE, {"gpt-5.5": {"input": 1, "output": 2, "maxTokens": 4000}})
    moved = found(user)
    assert (moved.name, moved.route.base_url) == ("openai/gpt-5.5", f"{user.model.url}/v1")
    assert (moved.prices, moved.max_tokens) == (Prices(input=1, output=2, cacheRead=1, cacheWrite=1), 4000)


def test_the_users_own_list_of_models_chooses_the_default_and_reaches_the_agent(user, model):
    listed = json.loads(user.run(program=["codex", "debug", "models", "--bundled"]).out)["models"]
    own = listed[-1] | {
        "slug": "own",
        "visibility": "list",
        "context_window": 40_000,
        "default_verbosity": "high",
    }
    write_json(user, "own.json", {"models": [own]})
    write_json(user, pricing.FILE, {"own": {"input": 1, "output": 2}})
    configure(user, model=None, model_context_window=None, model_catalog_json="~/.codex/own.json")
    model.script = lambda request: Reply("Done.")

    direct.start(user)

    assert (found(user).name, found(user).max_tokens) == ("local/own", 10_000)
    assert model.calls[0].request.body["text"]["verbosity"] == "high"


def test_a_local_servers_model_is_free_and_is_sent_no_limit(user):
    with LocalServer(ollama("qwen:7b")) as server:
        provide(user, base_url=f"{server.url}/v1", env_key=None, experimental_bearer_token=server.key)
        model = found(user, "qwen:7b")
        with pytest.raises(SettingsError, match=f"No price is known for local/absent.*{pricing.FILE}"):
            found(user, "absent")

    assert (model.prices, model.route.limitable) == (Prices(), False)
    assert found(user).route.limitable


def test_a_login_without_an_api_key_is_refused_with_what_to_set(user):
    configure(user, model_provider=None)
    # This key belongs to the other address.
    user.env |= {"OPENAI_API_KEY": "for-elsewhere", "OPENAI_BASE_URL": user.model.url}
    with pytest.raises(ProviderRefused, match=r"no API key.*Set CODEX_API_KEY"):
        found(user)

    del user.env["OPENAI_BASE_URL"]
    for login in (CHATGPT, {"tokens": CHATGPT["tokens"], "OPENAI_API_KEY": None}):
        write_json(user, "auth.json", login)
        with pytest.raises(ProviderRefused, match=r"signed in with ChatGPT.*Set CODEX_API_KEY"):
            found(user)

    user.env["CODEX_API_KEY"] = "api-key"
    assert found(user).route.key == "api-key"


def test_settings_that_cannot_be_followed_are_refused_with_the_cause_and_no_secret(user):
    own = b'model_provider = "p"\n[model_providers.p]\n'
    for text, wanted, cause in [
        (b"model = ", None, "config.toml is not valid TOML"),
        ('model = "a"'.encode("utf-16"), None, "Save it as UTF-8"),
        (b"model = 5", None, '"model" should be a valid string'),
        (b'profile = "deep"', None, "--model @deep"),
        (b"", "@deep", 'no profile "deep"'),
        (b"", "moonshot/kimi", 'no provider "moonshot". It has lmstudio, ollama, openai'),
        (b"", "amazon-bedrock/a", "gateway cannot"),
        (own + b'aws = {region = "a"}', None, "gateway cannot"),
        (own + b'wire_api = "chat"', None, 'wire_api = "responses"'),
        (own + b'base_url = "localhost:80/SECRET"', None, "no http or https URL"),
        (own + b'http_headers = ["SECRET"]', None, "http_headers"),
        (own + b'env_key = "UNSET"', None, "UNSET, which is not set"),
        (own + b'auth = {command = "false"}', None, "`false` printed no key"),
        (b'model_catalog_json = "gone.json"\n' + own, None, "gone.json, which is no readable list"),
    ]:
        (user.agent / "config.toml").write_bytes(text)
        with pytest.raises((SettingsError, ProviderRefused)) as refusal:
            found(user, wanted)
        assert cause in str(refusal.value)
        assert "SECRET" not in str(refusal.value)


def test_a_run_refuses_a_program_that_is_too_old(user):
    (old := user.write(user.folder / "old", "#!/bin/sh\necho codex-cli 0.104.0\n")).chmod(0o755)
    user.env["PI_RSI_CODEX_BIN"] = str(old)

    with pytest.raises(MissingProgram, match=r"codex 0.104.0 is too old.*npm install -g @openai/codex"):
        found(user)


def test_a_project_chooses_only_a_model_and_only_where_the_user_trusts_its_repository(user):
    user.write(".codex/config.toml", 'model = "a"\nmodel_provider = "b"\nopenai_base_url = "c"\n')
    user.git("worktree", "add", tree := user.folder / "tree")
    places = [user.project, user.project / "scripts", tree]

    def trusted(**levels):
        paths = {"home": user.folder, "root": user.project, "scripts": places[1]}
        configure(user, projects={str(paths[name]): {"trust_level": each} for name, each in levels.items()})
        return [LOADING.trusts(place, user.agent) for place in places]

    assert LOADING.model_choice(user.project.joinpath).keys == {"model": "a"}
    assert trusted(home="trusted") == [False, False, False]
    assert trusted(root="trusted") == [True, True, True]
    assert trusted(scripts="untrusted") == [True, False, True]
