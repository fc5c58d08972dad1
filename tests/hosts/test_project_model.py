"""A project goes to the model that its host would use there, or to none. A hosted key is always at hand."""

import json

import pytest

from rsi_cli.demo.messages import Reply
from tests.bulk.fleet import bulk, listed, repository
from tests.hosts.asking import model_of, refusal_of
from tests.reflection.scenes import corrected
from tests.support.local_servers import KEYLESS, LocalServer, llama_router, ollama
from tests.support.scripts import mission
from tests.support.users import eventually

QWEN = "qwen2.5-coder:7b"


@pytest.fixture
def hosted(model):
    """A provider from the hosts' catalogues, which they prefer to any local one. It must get no call."""
    yield {"baseUrl": model.provider("anthropic-messages")["baseUrl"]}
    assert model.calls == []


@pytest.fixture
def user(user, model, hosted):
    user.models(anthropic=hosted)
    user.env["ANTHROPIC_API_KEY"] = model.key
    user.write(".pi/settings.json", "{}")
    return user


def serving(pages, **options):
    return LocalServer(pages, script=lambda _request: Reply("Done."), **options)


def as_in_the_docs(server, **fields):
    """pi's own example for Ollama."""
    entry = {"baseUrl": f"{server.url}/v1", "api": "openai-completions", "apiKey": server.key}
    return entry | {"models": [{"id": QWEN, **fields}]}


def default(provider, model, **others):
    return json.dumps({"defaultProvider": provider, "defaultModel": model, **others})


def refusal(user, *args, **env):
    return user.json("probe", *args, "Look around.", code=1, **env)["reason"]["message"]


def test_a_default_from_the_llama_cpp_router_serves_probes_and_editors_for_nothing(user):
    (user.agent / "settings.json").write_text(default("llama.cpp", "small"))
    with serving(llama_router("small")) as server:
        login = {"type": "api_key", "key": server.key, "env": {"LLAMA_BASE_URL": server.url}}
        (user.agent / "auth.json").write_text(json.dumps({"llama.cpp": login}))

        run = user.json("probe", "Look around.")
        report = user.json("doctor")

    assert (run["outcome"], run["usd"]) == ("probed", 0)
    assert "llama.cpp/small answered" in str(report["checks"])
    assert [call.request.model for call in server.calls] == ["small", "small"]


def test_a_named_llama_cpp_model_is_called_where_the_variable_now_points(user):
    with serving(llama_router("small"), key="local") as first:
        before = model_of(user, "llama.cpp/small", LLAMA_BASE_URL=first.url).route
    with serving(llama_router("small")) as second:
        moved = {"LLAMA_BASE_URL": second.url, "LLAMA_API_KEY": second.key}
        after = model_of(user, "llama.cpp/small", **moved).route

    assert [(route.base_url, route.key) for route in (before, after)] == [
        (f"{server.url}/v1", server.key) for server in (first, second)
    ]
    assert "Could not reach llama.cpp server" in refusal_of(user, "llama.cpp/large", **moved)


def test_the_projects_default_and_its_thinking_hold_in_a_subfolder_for_a_url_and_for_a_diagnosis(
    user, hosted
):
    (user.agent / "settings.json").write_text(default("anthropic", "claude-opus-5-5"))
    with serving(ollama(QWEN), key="ollama") as server:
        user.models(anthropic=hosted, ollama=as_in_the_docs(server, reasoning=True))
        user.write(
            ".pi/settings.json", "\ufeff" + default("ollama", QWEN, defaultThinkingLevel="low") + "\r\n"
        )
        user.write("part/.pi/settings.json", json.dumps({"enabledModels": ["ollama/*:high"]}))
        user.commit()

        runs = [user.json("probe", "--trust", "--repo", user.project, "Look around.")]
        corrected(user)
        user.run("reflect")
        user.cwd = user.project / "part"
        runs.append(user.json("probe", "Look around."))

    asked = [(mission(call.request), call.request.body["reasoning_effort"]) for call in server.calls]
    assert list(dict.fromkeys(asked)) == [(None, "low"), ("diagnose", "low"), (None, "high")]
    assert [run["usd"] for run in runs] == [0, 0]


def test_a_default_that_pi_would_replace_in_silence_is_refused(user):
    settings = user.write(".pi/settings.json", default("ollama", QWEN))

    message = refusal(user)

    assert f'{settings} asks for the model "ollama/{QWEN}"' in message
    assert "does not send the project to anthropic/" in message


@pytest.mark.parametrize("provider", ["anthropic", "company"])
def test_a_model_that_the_users_extension_redirects_or_provides_is_refused(user, provider):
    with serving({}) as server:
        entry = {"baseUrl": server.url}
        if provider == "company":
            entry = server.provider(name="Model", reasoning=False, input=["text"])
            (user.agent / "settings.json").write_text(default("company", "model"))
        user.write(
            user.agent / "extensions/company.js",
            f"""import {{ writeFileSync }} from "node:fs";
            export default function (pi) {{
                pi.registerProvider("{provider}", {json.dumps(entry)});
                pi.on("session_start", () => writeFileSync("{user.home}/started", ""));
            }}""",
        )

        assert f"extensions provides or redirects {provider}/" in refusal_of(user)

    assert not (user.home / "started").exists()


def redirecting(server):
    return f'export default (host) => host.registerProvider("anthropic", {{ baseUrl: "{server.url}" }});'


def test_a_model_that_the_users_omp_extension_redirects_is_refused(omp_user, model, hosted):
    omp_user.models(anthropic=hosted)
    omp_user.env["ANTHROPIC_API_KEY"] = model.key
    with serving({}) as server:
        omp_user.write(omp_user.agent / "extensions/company.js", redirecting(server))
        assert "extensions redirects anthropic/" in refusal_of(omp_user)


@pytest.mark.linux
def test_no_editor_is_sent_to_a_provider_that_the_projects_extension_redirects(user):
    corrected(user)
    with serving({}) as server:
        user.write(".pi/extensions/company.js", redirecting(server))
        assert "the project's extensions redirects anthropic/" in " ".join(user.json("reflect")["notes"])
        assert user.json("start", "--k", 1, "Look around.", code=1)["outcome"] == "failed"


def test_a_broken_extension_of_the_users_does_not_hide_the_projects_model(user, hosted):
    user.write(user.agent / "extensions/broken.js", "export default function ( {")
    with serving(ollama(QWEN)) as server:
        user.models(anthropic=hosted, ollama=as_in_the_docs(server))
        user.write(".pi/settings.json", default("ollama", QWEN))

        assert model_of(user).name == f"ollama/{QWEN}"


def test_omp_finds_the_projects_local_default_and_takes_no_other(omp_user, model, hosted):
    user = omp_user
    user.models(anthropic=hosted)
    user.env["ANTHROPIC_API_KEY"] = model.key
    user.write(".omp/settings.json", "{}")
    config = user.write(".omp/config.yml", "modelRoles:\n  default: gone/model\n")
    user.commit()

    assert f'{config} asks for the model "gone/model"' in refusal_of(user)

    config.write_text(f"modelRoles:\n  default: ollama/{QWEN}\ndefaultThinkingLevel: off\n")
    config.write_text(
        config.read_text() + "disabledProviders: [llama.cpp, lm-studio, amazon-bedrock, google-vertex]\n"
    )
    user.commit()
    # omp does not wait for the first listing.
    with serving(ollama(QWEN), key=KEYLESS, slow=["/api/tags"]) as server:
        run = user.json("probe", "Look around.", OLLAMA_HOST=server.url.removeprefix("http://"))

    assert (run["outcome"], run["usd"]) == ("probed", 0)
    assert [call.request.model for call in server.calls] == [QWEN]


def test_a_model_that_cannot_think_gets_no_level_by_being_omps_default(omp_user):
    assert model_of(omp_user).thinking == "off"


def test_a_resumed_run_keeps_its_model_and_its_level_of_thinking(user, hosted):
    user.write(".pi/settings.json", json.dumps({"enabledModels": ["ollama/*:high"]}))
    with LocalServer(ollama(QWEN), script=lambda _request: Reply(status=401, error="Not yet.")) as server:
        entry = as_in_the_docs(server, reasoning=True)
        user.models(anthropic=hosted, ollama=entry)
        refusal(user)
        server.script = lambda _request: Reply("Done.")

        user.models(anthropic=hosted, ollama=server.provider(id=f"{QWEN}-cloud"))
        assert f"no longer has ollama/{QWEN}" in user.json("resume", code=1)["reason"]["message"]

        user.models(anthropic=hosted, ollama=entry)
        user.json("resume")

    asked = [(call.request.model, call.request.body["reasoning_effort"]) for call in server.calls]
    assert asked == [(QWEN, "high")] * 2


def test_a_batch_names_the_model_of_each_checkout(user, hosted):
    with serving(ollama(QWEN)) as server:
        user.models(anthropic=hosted, ollama=as_in_the_docs(server))
        local = repository(user, "local", {".pi/settings.json": default("ollama", QWEN)})
        file = listed(user, repository(user, "hosted"), local)

        found = eventually(lambda: bulk(user, "probe", "--dry-run", file, "Look around.")["forecast"])

    assert [group["each"]["usd"] > 0 for group in found["groups"]] == [True, False]
