import json
import re

import pytest

from rsi_cli.project import layers
from rsi_cli.project.location import Project
from rsi_core.errors import SettingsError
from rsi_core.limits import MAX_SETTINGS_BYTES
from rsi_core.settings.files import read_rsi_object
from rsi_core.settings.schema import FORBIDDEN_GLOBS, Layer, Settings, resolve

PLAIN = '{\n  "theme": "dark",\n  "rsi": {\n    "k": 2,\n    "verifier": "make // café /* 検査 */"\n  }\n}\n'


@pytest.fixture
def load(tmp_path):
    def loaded(content):
        path = tmp_path / "settings.json"
        text = json.dumps({"rsi": content}) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return resolve([Layer(source=str(path), values=read_rsi_object(path) or {})])

    return loaded


def test_flags_beat_variables_which_beat_the_project_which_beats_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    monkeypatch.setenv("PI_RSI_MAX_USD", "4")
    monkeypatch.setenv("PI_RSI_MAX_MINUTES", "4.5")
    keys = ["maxUsd", "maxRunMinutes", "k", "keepRuns", "maxParallel"]
    files = [tmp_path / folder / "settings.json" for folder in (".config/pi", "agent", "project/.pi")]
    for rank, path in enumerate(files):
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"rsi": dict.fromkeys(keys[: len(keys) - rank], rank + 1)}))

    project = Project(tmp_path / "project", tmp_path / "project", in_git=False)
    resolved = resolve([*layers.files(project), *layers.overrides({"max_usd": 5.0, "k": None})])

    assert [resolved.settings.model_dump()[key] for key in keys] == [5, 4.5, 3, 2, 1]
    assert [resolved.sources[key] for key in keys] == [
        "--max-usd",
        "PI_RSI_MAX_MINUTES",
        *map(str, files[::-1]),
    ]


@pytest.mark.parametrize("text", ["2,5", "$2", "0", "-1", "nan", "inf"])
def test_a_cap_that_is_no_positive_number_names_its_variable(text, monkeypatch):
    monkeypatch.setenv("PI_RSI_MAX_USD", text)
    with pytest.raises(SettingsError, match=r"^PI_RSI_MAX_USD"):
        resolve(layers.overrides({}))


def test_single_budgets_add_up_across_layers_and_the_large_profile_doubles_the_rest():
    user = Layer(source="user", values={"budgets": {"digest": 100, "notes": 100}})
    project = Layer(source="project", values={"profile": "large", "budgets": {"notes": 200}})
    budgets = resolve([user, project]).settings.budgets
    assert (budgets.digest, budgets.notes, budgets.propose) == (100, 200, 32_000)


def test_a_project_can_unset_what_the_user_set():
    stated = [Layer(source="", values={"verifier": value}) for value in ("make", None)]
    assert resolve(stated).settings.verifier is None


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(PLAIN, id="plain"),
        pytest.param("// ours\n" + PLAIN.replace("2,", "2, /* two */ // at once"), id="comments"),
        pytest.param(PLAIN.replace('"\n  }', '",\n  },'), id="trailing commas"),
        pytest.param("\ufeff" + PLAIN, id="BOM"),
        pytest.param(("// ours\n" + PLAIN).replace("\n", "\r\n"), id="CRLF"),
        pytest.param(PLAIN.replace("2,", "2.0,"), id="whole number with a point"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(load, text):
    assert load(text).settings == Settings(k=2, verifier="make // café /* 検査 */")


@pytest.mark.parametrize("text", ["", " \n", "{}", '{"theme": "dark"}', '{"rsi": null}'])
def test_a_file_that_says_nothing_of_rsi_leaves_the_defaults(load, text):
    assert load(text).settings == Settings()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"verifer": "make"}, 'unknown setting "verifer". The nearest valid one is "verifier"'),
        ({"max_usd": 1}, 'unknown setting "max_usd". The nearest valid one is "maxUsd"'),
        ({"budgets": {"digets": 1}}, 'unknown setting "budgets.digets". The nearest valid one is "digest"'),
        ('{"RSI": {}}', 'The nearest valid one is "rsi"'),
        ({"k": "2"}, "\"k\" should be a valid integer, not '2'"),
        ({"k": 1.5}, '"k" should be a valid integer, not 1.5'),
        ({"k": True}, '"k" should be a valid integer'),
        ({"k": 9}, '"k" should be less than or equal to 8'),
        ({"confirmAdopt": "false"}, '"confirmAdopt" should be a valid boolean'),
        ({"mode": "serial"}, "\"mode\" should be 'parallel' or 'sequential'"),
        ({"forbiddenGlobs": "tests/**"}, '"forbiddenGlobs" should be a valid list'),
        ({"forbiddenGlobs": ["[z-a]"]}, "Invalid git pattern"),
        ({"budgets": 5}, '"budgets" should be an object'),
        ({"verifier": "make\0"}, '"verifier" should hold no NUL character'),
        ('{"rsi": []}', '"rsi" should be an object'),
        ("[]", "must hold a JSON object"),
        ('{"rsi": {\n"k": 1\n"maxUsd": 2}}', "not valid JSON: line 3"),
        ('{"rsi": {"k": 1, "k": 2}}', 'Duplicate key "k"'),
        (PLAIN.encode("utf-16"), "Save it as UTF-8"),
        pytest.param(" " * (MAX_SETTINGS_BYTES + 1), "limit of 1 MiB", id="too large"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, tmp_path, content, said):
    with pytest.raises(SettingsError, match=re.escape(said)) as raised:
        load(content)
    assert str(raised.value).startswith(str(tmp_path / "settings.json"))


def test_settings_written_for_pi_harness_rsi_load_as_they_are(load):
    budgets = {"agentsMd": 1, "skillDescription": 2, "skillBodyWarn": 3, "digest": 4, "deliverableExcerpt": 5}
    budgets |= {
        "proposeMission": 6,
        "composeMission": 7,
        "reflectMission": 8,
        "selectMission": 9,
        "notes": 10,
    }
    resolved = load(
        dict.fromkeys(["editorModel", "solverModel", "thinking"])
        | {"profile": "small", "k": 3, "mode": "sequential", "verifier": "bun test", "maxUsd": 0.5}
        | {"tools": "read, bash", "editorTools": "read,grep,find,ls", "confirmAdopt": True}
        | {
            "requireClean": False,
            "maxRunMinutes": 5,
            "maxParallel": 2,
            "keepRuns": 20,
            "stageTimeoutMs": 1000,
        }
        | {"libraryDir": ".pi/harness/library", "worktreeRoot": ".pi/harness/worktrees"}
        | {"budgets": budgets, "forbiddenGlobs": []}
    )
    settings = resolved.settings
    assert (settings.k, settings.max_usd, settings.tools) == (3, 0.5, ["read", "bash"])
    assert settings.forbidden_globs == FORBIDDEN_GLOBS
    sizes = settings.budgets
    assert (sizes.skill_body, sizes.propose, sizes.compose, sizes.reflect, sizes.select) == (3, 6, 7, 8, 9)
    assert [note.split()[0] for note in resolved.notes] == ["worktreeRoot"]


def test_editors_get_no_tool_that_writes(load):
    resolved = load({"editorTools": "read,bash"})
    assert resolved.settings.editor_tools == ["read"]
    assert "bash" in resolved.notes[0]
