"""A stranger's settings can only narrow the user's."""

import pytest

from rsi_core.errors import SettingsError
from rsi_core.settings import trust
from rsi_core.settings.files import read_yaml
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Layer, Settings, resolve

USERS = {"maxUsd": 1, "network": False, "k": 2, "requireBetter": True, "tools": ["read", "edit"]}
USERS |= {"requireTrial": "cheaper"}
WIDER = {
    "requireTrial": "no-worse",
    "maxUsd": 500,
    "maxRunMinutes": 600,
    "stageTimeoutMs": 10**9,
    "maxParallel": 64,
    "k": 8,
    "profile": "large",
    "budgets": {"proposeMission": 10**6},
    "network": True,
    "tools": "read,edit,bash",
    "components": ["tool"],
    "confirmAdopt": False,
    "requireClean": False,
    "requireBetter": False,
    "forbiddenGlobs": ["!tests/**"],
    "solverModel": "dear/model",
    "editorModel": "dear/model",
    "thinking": "max",
    "keepRuns": 1,
    "setupSecrets": ["NPM_TOKEN"],
}


def layers(*values):
    return [Layer(source=f"layer {number}", values=each) for number, each in enumerate(values)]


def narrowed(users, own, flags=None, **keys):
    below, repository, above = layers(users, own, flags or {})
    return trust.narrowed([below], [repository], [above], ModelChoice(keys=keys))


def test_every_setting_has_a_rule():
    assert trust.RULES.keys() == Settings().model_dump().keys()


@pytest.mark.parametrize("key", WIDER)
def test_a_wider_setting_is_overruled_and_the_note_names_it_and_the_flag(key):
    resolved, users = narrowed(USERS, {key: WIDER[key]}), resolve(layers(USERS))

    assert (resolved.settings, resolved.sources) == (users.settings, users.sources)
    assert resolved.overruled == [key]
    assert f"overruled: {key}; --trust" in resolved.notes[0]


def test_narrower_settings_and_the_repositorys_commands_count_without_a_note():
    users = {"network": True, "confirmAdopt": False, "profile": "large", "k": 4, "components": "tool,rule"}
    own = {"network": False, "confirmAdopt": True, "profile": "small", "k": 2, "components": "rule"}
    own |= {
        "maxUsd": 0.5,
        "maxParallel": 1,
        "budgets": {"digest": 900},
        "tools": ["read"],
        "editorTools": ["ls"],
    }
    own |= {"requireBetter": True, "setup": "make", "verifier": "make test", "mode": "sequential"}

    assert narrowed(users, own) == resolve(layers(users, own))


def test_lists_are_narrowed_entry_by_entry():
    users = {"forbiddenGlobs": ["tests/**"], "editorTools": ["read"], "tools": ["read", "edit"]}
    own = {"forbiddenGlobs": ["spec/**", "!tests/a.py"], "editorTools": ["grep"], "tools": ["bash", "edit"]}

    settings = narrowed(users, own).settings

    assert (settings.editor_tools, settings.tools) == (["read"], ["edit"])
    assert all(map(settings.forbidden.match_file, ["spec/a.rb", "tests/a.py"]))


def test_the_users_own_setup_secrets_and_the_hosts_default_model_are_overruled_too():
    resolved = narrowed({"setupSecrets": ["NPM_TOKEN"]}, {}, defaultModel="dear")

    assert (resolved.settings.setup_secrets, resolved.overruled) == ([], ["setupSecrets", "defaultModel"])


def test_a_flag_wins_without_a_note_since_trust_would_change_nothing():
    resolved = narrowed({}, {"maxUsd": 500}, {"maxUsd": 9})

    assert (resolved.settings.max_usd, resolved.notes) == (9, [])


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://Example.test/Acme/shop.git", True),
        ("git@example.test:acme/group/shop", True),
        ("ssh://git@example.test/tools/build.git", True),
        ("https://example.test/tools/builder", False),
        ("https://example.test/acme-other/shop", False),
        ("https://example.test/acme/../other/shop", False),
        ("https://example.test/acme/%2e%2e/other/shop", False),
        ("https://example.test.other.test/acme/shop", False),
        ("https://example.test@other.test/acme/shop", False),
        ("/srv/example.test/acme/shop", False),
    ],
)
def test_a_teams_list_matches_every_spelling_of_a_repository_and_no_other(url, listed):
    patterns = [
        trust.check_pattern(each) for each in ("Example.test/acme/*", "git@example.test:tools/build.git")
    ]

    assert trust.is_listed(url, patterns) == listed


@pytest.mark.parametrize("entry", ["*", "example.test", "*.test/acme", "/srv/git/*", ""])
def test_an_entry_needs_a_host_and_a_path(entry):
    with pytest.raises(ValueError, match="HOST/PATH"):
        trust.check_pattern(entry)


def test_aliases_cannot_make_a_small_file_of_settings_fill_a_workers_memory(tmp_path):
    def with_levels(levels):
        lines = ["a0: &a0 [word]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(levels))]
        (file := tmp_path / "config.yml").write_text("\n".join(lines))
        return read_yaml(file)

    assert with_levels(1) == {"a0": ["word"], "a1": [["word"], ["word"]]}
    with pytest.raises(SettingsError, match="once its aliases are written out"):
        with_levels(40)
