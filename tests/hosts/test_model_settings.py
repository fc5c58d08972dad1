"""Which of a project's settings choose its model, and when the host's answer departs from them."""

import json
from pathlib import Path

import pytest

import rsi_hosts
from rsi_cli.project import model_choice as in_checkout
from rsi_cli.project.location import Project
from rsi_core.errors import SettingsError
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.omp import choice as omp_choice
from rsi_hosts.pi import choice as pi_choice
from rsi_hosts.pi.choice import Answer
from rsi_hosts.pi_family.model_keys import ModelKeys

LOCAL = {"defaultProvider": "ollama", "defaultModel": "small"}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """The keys that count for someone who stands in a folder of the repository `repo`."""
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    monkeypatch.setenv("PI_HARNESS_HOST_OVERRIDE", "pi")
    (tmp_path / "repo/part/src").mkdir(parents=True)

    def standing_in(folder, project="repo"):
        monkeypatch.chdir(tmp_path / folder)
        return in_checkout.of(Project(tmp_path / "repo", tmp_path / project, in_git=True)).keys

    return standing_in


def test_the_nearest_settings_within_the_project_that_name_a_model_count(tmp_path, chosen):
    write(tmp_path / "repo/.pi/settings.json", LOCAL)
    write(tmp_path / "repo/part/.pi/settings.json", {"theme": "dark"})
    assert chosen("repo/part/src") == LOCAL
    assert chosen("repo/part/src", project="repo/part") == {}

    write(tmp_path / "repo/part/.pi/settings.json", {"enabledModels": ["vllm/*"]})
    assert chosen("repo/part/src") == {"enabledModels": ["vllm/*"]}
    assert chosen("repo") == LOCAL


@pytest.mark.parametrize(
    ("decisions", "otherwise", "counts"),
    [
        ({}, "ask", True),
        ({}, "never", False),
        ({".": False}, "always", False),
        ({".": False, "repo": True}, "never", True),
        ({".": False, "repo": None}, "ask", False),
    ],
)
def test_the_settings_of_a_folder_that_pi_distrusts_do_not_count(
    tmp_path, chosen, decisions, otherwise, counts
):
    write(tmp_path / "repo/.pi/settings.json", LOCAL)
    write(tmp_path / "agent/trust.json", {str(tmp_path / path): each for path, each in decisions.items()})
    write(tmp_path / "agent/settings.json", {"defaultProjectTrust": otherwise})

    assert chosen("repo") == (LOCAL if counts else {})


def test_nothing_that_runs_code_reaches_the_pi_that_is_asked(tmp_path):
    sent = {"keys": LOCAL | {"packages": ["npm:example"], "extensions": ["./a.js"], "shellPath": "/bin/a"}}

    folder = pi_choice.settings_only_project(tmp_path, ModelChoice.model_validate(sent))

    assert json.loads((folder / ".pi/settings.json").read_text()) == LOCAL


def test_a_setting_of_the_wrong_type_is_named_with_its_file(tmp_path):
    write(tmp_path / ".pi/settings.json", {"enabledModels": "ollama/*"})

    with pytest.raises(SettingsError, match=r'settings\.json: "enabledModels" cannot be "ollama/\*"'):
        rsi_hosts.get("pi").loading.model_choice(tmp_path.joinpath)


def test_omps_yaml_goes_over_its_json_role_by_role(tmp_path):
    write(tmp_path / ".omp/settings.json", {"modelRoles": {"default": "a/one", "smol": "a/two"}})
    write(
        tmp_path / ".omp/config.yml",
        "\ufeffmodelRoles:\r\n  default: b/three\r\ndefaultThinkingLevel: off\r\n",
    )

    assert rsi_hosts.get("omp").loading.model_choice(tmp_path.joinpath).keys == {
        "modelRoles": {"default": "b/three", "smol": "a/two"},
        "defaultThinkingLevel": "off",
    }


@pytest.mark.parametrize(
    ("own", "project", "also_known", "unmatched", "refused"),
    [
        ({}, {}, [], None, None),
        (LOCAL, {}, [], None, 'own asks for the model "ollama/small"'),
        (
            LOCAL,
            {"defaultModel": "large"},
            ["ollama/small"],
            None,
            'project asks for the model "ollama/large"',
        ),
        (LOCAL, {"defaultProvider": "hosted", "defaultModel": "big"}, [], None, None),
        # pi has the default, and passed over it all the same, as when it cannot parse the file.
        (LOCAL, {}, ["ollama/small"], None, "own asks"),
        (LOCAL, {"enabledModels": ["hosted/*"]}, ["ollama/small"], None, None),
        (LOCAL, {"enabledModels": ["hosted/*"]}, [], None, "own asks"),
        ({}, {"enabledModels": ["vllm/*", "hosted/*"]}, [], "vllm/*", 'project asks for the model "vllm/*"'),
        ({}, {"enabledModels": ["hosted/*", "vllm/*"]}, [], "vllm/*", None),
    ],
)
def test_pi_may_start_on_a_hosted_model_only_where_its_settings_allow(
    own, project, also_known, unmatched, refused
):
    fields = {"model": {"provider": "hosted", "id": "big"}, "known": ["hosted/big", *also_known]}
    answer = Answer(fields, f'Warning: No models match pattern "{unmatched}"\n' if unmatched else "")
    choice = ModelChoice(keys=project, source="project")

    error = pi_choice.replaced_default(answer, ModelKeys(**own), Path("own"), choice)

    assert str(error).startswith(refused) if refused else error is None


@pytest.mark.parametrize(
    ("cwd", "enabled"),
    [("/home/me/secret/app", ["a/all", "ollama/*"]), ("/home/me/secrets", ["a/all"]), (None, ["a/all"])],
)
def test_omps_entries_for_certain_paths_apply_where_the_user_stands(cwd, enabled):
    own = ModelKeys(enabledModels=["a/all", {"paths": ["/elsewhere", "~/secret"], "models": "ollama/*"}])

    assert omp_choice.settings(own, ModelChoice(cwd=cwd), Path("/home/me")) == {"enabledModels": enabled}


@pytest.mark.parametrize(
    ("provider", "entry", "variables", "origin"),
    [
        ("anthropic", {}, {}, ""),
        ("ollama", {}, {}, "http://127.0.0.1:11434"),
        ("ollama", {}, {"OLLAMA_HOST": "box"}, "http://box:11434"),
        ("ollama", {}, {"OLLAMA_HOST": ":81"}, "http://127.0.0.1:81"),
        ("ollama", {"baseUrl": "http://box:1/v1"}, {}, ""),
        ("lm-studio", {}, {"LM_STUDIO_BASE_URL": "http://box:2/v1"}, "http://box:2"),
        (
            "vllm",
            {"baseUrl": "http://box:3/v1", "discovery": {"type": "openai-models-list"}},
            {},
            "http://box:3",
        ),
    ],
)
def test_omp_may_ask_only_the_named_providers_server_for_its_models(provider, entry, variables, origin):
    assert omp_choice.listing_origin(provider, entry, variables) == origin
