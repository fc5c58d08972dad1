"""A model that a local server runs is free, and one that it only passes on is not."""

from pathlib import Path

import pytest

from rsi_core.errors import SettingsError, Unavailable
from rsi_core.metering.calls import PATHS
from rsi_core.metering.prices import Prices
from rsi_hosts.local_server import is_private
from rsi_hosts.pi_family.described import Described
from tests.support.local_servers import LocalServer, litellm, llama_cpp, lm_studio, ollama, openai_list, vllm

NONE = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
HOSTED = "gpt-4o"


def prices(server, name, provider="mine", cost=NONE, api="openai-completions", **stated):
    url = server.provider(api)["baseUrl"]
    definition = {"provider": provider, "id": name, "api": api, "baseUrl": url, "cost": cost}
    described = Described(
        definition, {"baseUrl": url, "models": [{"id": name, **stated}]}, Path("models.json")
    )
    return described.prices(False, described.route(server.key, {}, None))


@pytest.mark.parametrize(
    ("pages", "name"),
    [
        (llama_cpp("small.gguf"), "small.gguf"),
        (llama_cpp("small.gguf"), HOSTED),
        (vllm(HOSTED), HOSTED),
        (openai_list(small="sglang"), "small"),
        (ollama("qwen2.5-coder:7b"), "qwen2.5-coder:7b"),
        (ollama(f"{HOSTED}:latest"), HOSTED),
        (ollama("Word-Cloud:latest"), "word-cloud"),
        (lm_studio(HOSTED), HOSTED),
    ],
)
def test_a_model_that_the_server_runs_is_free_whatever_its_name_and_dialect(pages, name):
    with LocalServer(pages) as server:
        assert [prices(server, name, api=api) for api in PATHS] == [Prices()] * 3


def test_llama_cpp_is_known_while_it_loads_its_model():
    with LocalServer({}, software="llama.cpp") as server:
        assert prices(server, HOSTED) == Prices()


def test_a_price_from_the_hosts_catalogue_does_not_apply_to_a_local_server():
    with LocalServer(vllm(HOSTED)) as server:
        assert prices(server, HOSTED, "openai", NONE | {"input": 2, "output": 8}) == Prices()


@pytest.mark.parametrize(
    "pages",
    [
        litellm(HOSTED),
        openai_list(small="llamacpp", **{HOSTED: "openai"}),
        vllm("another"),
        ollama("another:latest"),
        ollama(f"{HOSTED}:latest", remote_host="https://ollama.com:443", remote_model="large"),
        {"/v1/models": b"<html>Sign in</html>", "/api/tags": [1], "/api/v0/models": {"data": [None]}},
        {"/v1/models": {"data": [{"id": [], "owned_by": {}}]}, "/api/tags": {"models": None}},
        {},
    ],
)
def test_a_model_that_the_server_passes_on_has_its_hosted_price_whatever_the_providers_name(pages):
    with LocalServer(pages) as server:
        assert prices(server, HOSTED, provider="ollama").output > 0


@pytest.mark.parametrize("name", ["unheard-of:cloud", "unheard-of:120b-cloud"])
def test_a_cloud_model_of_ollama_needs_a_price(name):
    with LocalServer(ollama(name)) as server, pytest.raises(SettingsError, match="No price is known"):
        prices(server, name)


def test_a_stated_price_wins_and_the_server_is_not_asked():
    cost = NONE | {"input": 1, "output": 2}
    with LocalServer(vllm("small")) as server:
        url = f"{server.url}/v1"
        definition = {"provider": "mine", "id": "small", "api": "openai-completions", "baseUrl": url}
        entry = {"baseUrl": url, "models": [{"id": "small", "cost": cost}]}
        described = Described(definition | {"cost": cost}, entry, Path("models.json"))

        assert described.prices(False, described.route(server.key, {}, None)).output == 2
        assert server.asked == []


def test_a_server_that_is_down_is_named_and_no_price_is_guessed():
    with LocalServer(vllm(HOSTED)) as server:
        pass

    with pytest.raises(Unavailable, match=f"does not answer at {server.url}/v1 .Connection refused"):
        prices(server, HOSTED)


def test_only_this_machine_and_private_networks_can_be_free():
    # The addresses are only parsed. Nothing connects to them.
    private = ["localhost:11434", "127.0.0.1", "[::1]:8000", "192.168.1.20:8000", "100.101.102.103"]
    # A name such as studio.local resolves to one of these, beside its private address.
    private += ["[fe80::1]:11434"]
    public = ["203.0.113.7", "198.18.0.7", "[2001:db8::1]"]

    assert [host for host in private + public if is_private(f"http://{host}/v1")] == private
