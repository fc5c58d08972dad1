"""Which files travel with a harness, and which never do."""

import json

import pytest

import rsi_hosts
from rsi_core.harness.folder import read_surface, real_paths
from rsi_core.harness.loading import expectations, host_files
from rsi_core.harness.loading.listing import Command, Listing
from rsi_core.harness.surface import File, Surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.loading.scenes import put, skill


def found_in(root, files, subdir="", host="pi"):
    put(root, files)
    return host_files.find(
        rsi_hosts.get(host).loading, root, subdir, read_surface(root, subdir, rsi_hosts.layout_of(host))
    )


def travelling(root, found, subdir="", host="pi"):
    """The host files, and the files of the surface that only the settings or another agent's folder bring in."""
    surface = read_surface(root, subdir, rsi_hosts.layout_of(host))
    lent = surface.model_copy(
        update={"files": {p: f for p, f in surface.files.items() if not surface.component(p)}}
    )
    return found.files.keys() ^ real_paths(lent, subdir).keys()


def test_a_part_of_a_monorepo_gets_what_lies_above_it_and_what_its_settings_name(tmp_path):
    wanted = {
        "AGENTS.md": "Above.",
        ".gitignore": "build",
        ".agents/skills/a/SKILL.md": skill("a"),
        ".agents/skills/a/scripts/run": "true",
        "docs/skills/b/SKILL.md": skill("b"),
        "app/tools/package.json": {"pi": {"skills": ["./lib/*"]}},
        "app/tools/lib/c/SKILL.md": skill("c"),
    }
    others = {
        "app/.pi/settings.json": {
            "skills": ["../.claude/skills"],
            "packages": [{"source": "../tools"}],
            "x": 1,
        },
        "app/.claude/skills": "-> ../../docs/skills",
        "app/.pi/skills/own/SKILL.md": skill("own"),
        "app/tools/lib/c/main.js": "",
        ".agents/skills/a/token.json": "{}",
        ".agents/skills/a/scripts/.env": "KEY=1",
        "other/AGENTS.md": "Beside.",
    }
    found = found_in(tmp_path, wanted | others, "app")
    assert (travelling(tmp_path, found, "app"), found.notes) == (wanted.keys(), [])
    assert (found.links, read_surface(tmp_path, "app", PI).links) == (
        {},
        {".claude/skills": "../docs/skills"},
    )
    assert json.loads(found.settings["app/.pi/settings.json"]).keys() == {"skills", "packages"}


@pytest.mark.parametrize("key", ["skills", "prompts", "extensions", "packages"])
def test_settings_and_links_get_nothing_from_outside_the_repository_or_from_its_secrets(tmp_path, key):
    put(tmp_path, {"home/SKILL.md": skill("private"), "home/package.json": {"pi": {"skills": ["."]}}})
    entries = [
        str(tmp_path / "home"),
        "../../home",
        "../out",
        "~",
        "../.git",
        "../in",
        "../.env",
        "../key.pem",
    ]
    files = {
        ".pi/settings.json": {key: [*entries, "../loop", "a\0b", "x" * 5000, 7, None, "rsi-suite.toml"]},
        ".pi/rsi-suite.toml": "",
        "out": "-> ../home",
        "in": "-> .git",
        "loop/self": "-> .",
        "loop/a": "-> a",
        ".git/SKILL.md": skill("git"),
        ".env": "KEY=1",
        "key.pem": "KEY",
    }
    found = found_in(tmp_path / "repo", files)
    assert (found.files, set(found.links) - {"loop/self"}) == ({}, set())
    assert found.notes == [
        f"probes will not have what pi loads from outside the repository: {tmp_path}/home, ../home, out, ~"
    ]


@pytest.mark.parametrize(
    ("source", "installed"),
    [
        ("npm:@acme/kit", True),
        ("npm:@acme/kit@1.2.0", True),
        ("npm:@acme/kit@^1", True),
        ("npm:@acme/kit@2.0.0", False),
        ("npm:kit", False),
        ("git:git.example/acme/kit@v1", True),
        ("git:git@git.example:acme/kit.git", True),
        ("https://git.example/acme/kit", True),
        ("ssh://git@git.example:2222/acme/kit.git@main", True),
        ("git:git.example/acme/other", False),
    ],
)
def test_a_declared_package_travels_whole_or_is_named_as_lacking(tmp_path, source, installed):
    wanted = {
        ".pi/npm/node_modules/@acme/kit/package.json": {"version": "1.2.0"},
        ".pi/npm/node_modules/helper/data.bin": "",
        ".pi/git/git.example/acme/kit/skills/a/SKILL.md": skill("a"),
    }
    secrets = {".pi/npm/.npmrc": "token", ".pi/git/git.example/acme/kit/.git/config": "token"}
    found = found_in(tmp_path, {**wanted, **secrets, ".pi/settings.json": {"packages": [source]}})
    assert found.files.keys() == wanted.keys()
    assert ["not installed" in note for note in found.notes] == ([] if installed else [True])


@pytest.mark.parametrize(
    ("text", "counts"),
    [('\ufeff{\r\n"skills": ["../more"]\r\n}', True), ('{"skills": ["../more"]} // pi stops here', False)],
)
def test_settings_count_only_if_the_host_can_parse_them(tmp_path, text, counts):
    found = found_in(tmp_path, {".pi/settings.json": text, "more/a/SKILL.md": skill("a")})
    assert (bool(found.settings), bool(found.files)) == (counts, counts)


def test_omp_takes_other_agents_files_and_its_plugins_and_none_of_its_settings_secrets(tmp_path):
    wanted = {
        ".claude/skills/a/SKILL.md": skill("a"),
        ".cursor/rules/b.mdc": "Rule.",
        "more/c/SKILL.md": skill("c"),
        ".omp/plugins/node_modules/kit/package.json": {"omp": {}},
    }
    others = {
        ".omp/config.yml": "skills:\r\n  customDirectories: [more]\r\nsearxng: {token: SECRET}\r\n",
        ".omp/plugins/installed_plugins.json": {"plugins": {"lint@market": []}},
        ".claude/settings.json": {"env": {"KEY": "SECRET"}},
        ".github/workflows/ci.yml": "",
    }
    found = found_in(tmp_path, wanted | others, host="omp")
    assert travelling(tmp_path, found, host="omp") == wanted.keys()
    assert found.settings == {".omp/config.yml": b"skills:\n  customDirectories:\n  - more\n"}
    assert [note.rpartition(": ")[2] for note in found.notes] == ["lint@market"]


def test_the_tokens_beside_a_skills_scripts_and_in_a_packages_address_stay_behind(tmp_path):
    scripts, kit = ".claude/skills/a/scripts", ".pi/git/git.example/acme/kit"
    wanted = {f"{scripts}/mail.py": "", f"{kit}/credentials.js": ""}
    beside = ("token.json", "client.pem", "config.yaml", "secrets.py", "id_ed25519")
    secrets = [*(f"{scripts}/{name}" for name in beside), f"{kit}/.netrc", f"{kit}/.yarnrc.yml"]
    address = "https://{}git.example/acme/kit@v1"
    packages = [address.format("ann:SECRET@"), {"source": f"git:{address.format('SECRET@')}"}]
    settings = {"skills": ["../.claude/skills"], "packages": packages}

    found = found_in(tmp_path, {**wanted, **dict.fromkeys(secrets, "SECRET"), ".pi/settings.json": settings})

    assert (travelling(tmp_path, found), found.notes) == (wanted.keys(), [])
    assert json.loads(found.settings[".pi/settings.json"]) == settings | {
        "packages": [address.format(""), {"source": f"git:{address.format('')}"}]
    }


def test_omps_plugins_travel_without_the_values_that_the_user_gave_them(tmp_path):
    states = {
        ".omp/plugins/omp-plugins.lock.json": {"plugins": {"kit": {"enabled": True}}},
        ".omp/plugin-overrides.json": {"disabled": ["other"]},
    }
    given = {"settings": {"kit": {"apiKey": "SECRET"}}}

    found = found_in(tmp_path, {path: state | given for path, state in states.items()}, host="omp")

    assert found.files == {}
    assert {path: json.loads(data) for path, data in found.settings.items()} == {
        path: state | {"settings": {}} for path, state in states.items()
    }


def test_a_trigger_that_repeats_a_description_does_not_show_that_the_skill_is_offered():
    path, trigger = ".pi/skills/a/SKILL.md", "- Skill `a`: Use <b> & more"
    files = {path: skill("a", "Use <b> & more"), "AGENTS.md": trigger}
    after = Surface(layout=PI, files={path: File(data=text.encode()) for path, text in files.items()})
    listed = Listing(commands=[Command(name="skill:a", path=path)], prompt="")
    pi = rsi_hosts.get("pi").loading
    assert list(expectations.problems(pi, Surface(layout=PI), after, listed, trigger)) == [path]
    assert (
        expectations.problems(pi, Surface(layout=PI), after, listed, f"{trigger} Use &lt;b&gt; &amp; more")
        == {}
    )
