"""Which files hold the settings, the suite and the library, and which of them wins."""

import json
import subprocess

import pytest

from rsi_cli.project import checkout, layers, location
from rsi_core.errors import Invalid, SettingsError
from rsi_core.harness.delta import Write, apply
from rsi_core.harness.guards import validate
from rsi_core.settings import trust
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Layer, Settings, resolve
from rsi_core.trials.withheld import default_suites
from rsi_hosts.own_files import OwnFiles
from tests.support.users import GIT_IDENTITY

OWN, OF_PI, OF_OMP = ".rsi/settings.json", ".pi/settings.json", ".omp/settings.json"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the current folder, which is a repository in the user's home."""
    subprocess.run(["git", "init", "--quiet", project := tmp_path / "shop"], check=True)
    monkeypatch.chdir(project)
    for name in ("XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR", "CLAUDE_CONFIG_DIR", "RSI_ACTIVE_MODEL"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": str(tmp_path), **GIT_IDENTITY}.items():
        monkeypatch.setenv(name, value)

    def write(files):
        for path, content in files.items():
            (file := project / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())

    return write


def resolved(host):
    return resolve(layers.files(location.find().on(host)))


def test_each_file_overrides_the_earlier_ones_key_by_key(write):
    write(
        {
            "../.pi/agent/settings.json": {"rsi": {"keepRuns": 5, "maxParallel": 5}},
            "../.config/rsi/settings.json": {"maxParallel": 6, "maxUsd": 6},
            OF_PI: {"rsi": {"maxUsd": 7, "k": 7, "budgets": {"notes": 7, "digest": 7000}}},
            OWN: b'\xef\xbb\xbf// Ours.\r\n{"k": 8, "budgets": {"notes": 8},}\r\n',
        }
    )

    found = resolved("pi").settings

    assert (found.keep_runs, found.max_parallel, found.max_usd, found.k) == (5, 6, 7, 8)
    assert (found.budgets.notes, found.budgets.digest) == (8, 7000)


def test_another_host_gets_the_projects_settings_without_their_models_and_none_from_its_own_file(write):
    write({OF_PI: {"rsi": {"verifier": "make test", "solverModel": "local/small"}}})
    write({path: {"rsi": {"k": 3}} for path in (".claude/settings.json", "../.claude/settings.json")})

    on_claude = resolved("claude").settings
    assert (on_claude.verifier, on_claude.solver_model, on_claude.k) == ("make test", None, 1)
    assert resolved("omp").settings.solver_model == "local/small"

    write({OF_OMP: {"rsi": {"k": 2}}})
    assert [resolved(host).settings.verifier for host in ("pi", "omp")] == ["make test", None]


@pytest.mark.parametrize(
    ("files", "host", "suite", "library"),
    [
        ("", "pi", ".rsi/suite.toml", ".pi/harness/library"),
        ("", "claude", ".rsi/suite.toml", ".rsi/library"),
        (OF_OMP, "omp", ".omp/rsi-suite.toml", ".pi/harness/library"),
        (f"{OF_PI} {OWN} .rsi/library/a", "pi", ".rsi/suite.toml", ".rsi/library"),
        (
            f"{OWN} .pi/rsi-suite.toml .pi/harness/library/a",
            "codex",
            ".pi/rsi-suite.toml",
            ".pi/harness/library",
        ),
        (f"{OF_PI} .pi/rsi-suite.toml .rsi/suite.toml", "pi", ".rsi/suite.toml", ".pi/harness/library"),
    ],
)
def test_the_suite_and_the_library_stay_where_the_project_has_them(write, files, host, suite, library):
    write({path: {} if path == OWN else {"rsi": {}} for path in files.split()})
    here = location.find().on(host)

    assert here.own_files.suite(host) == here.folder / suite
    assert layers.library(here, resolved(host)) == here.folder / library


def test_a_folder_with_settings_is_a_project_and_its_own_files_are_never_uncommitted(write, monkeypatch):
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "--message=Begin"], check=True)
    write({OWN: {"k": 3}, f"api/{OWN}": b"", "api/.rsi/suite.toml": b"", "api/.rsi/library/INDEX.md": b""})
    monkeypatch.chdir("api/.rsi")

    here = location.find().on("claude")

    assert (here.subdir, resolved("claude").settings.k) == ("api", 1)
    checkout.require_clean(here, checkout.surface_of(here), Settings())


def test_a_suite_is_found_behind_a_link_to_it_or_to_its_folder(tmp_path):
    for path in ("config/suite.toml", "b/tasks.toml", "c/suite.toml"):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).touch()
    (tmp_path / ".rsi").symlink_to("config")
    (tmp_path / "b/.rsi").mkdir()
    (tmp_path / "b/.rsi/suite.toml").symlink_to("../tasks.toml")

    found = default_suites(tmp_path, [".rsi", "b/.rsi/suite.toml", "c/suite.toml"])

    assert found == {".rsi/suite.toml": "config/suite.toml", "b/.rsi/suite.toml": "b/tasks.toml"}


def test_no_link_brings_the_settings_or_the_suite_into_a_harness_or_lets_an_edit_reach_them(write, tmp_path):
    skill = ".claude/skills/a"
    write(
        {OWN: {}, ".rsi/suite.toml": b"", f"{skill}/SKILL.md": b"---\ndescription: Use it.\n---\nRun it.\n"}
    )
    (tmp_path / "shop" / skill / "scripts").symlink_to("../../../.rsi")

    base = checkout.surface_of(location.find().on("claude"))

    assert list(base.files) == [f"{skill}/SKILL.md"]
    for name in ("settings.json", "suite.toml", "library/INDEX.md"):
        with pytest.raises(Invalid, match="one of rsi's own files"):
            validate(base, apply(base, [Write(f"{skill}/scripts/{name}", "{}")]), Settings(), "", ["script"])


def test_a_fetched_repository_is_named_by_its_address_and_no_link_leads_out_of_it(write, tmp_path):
    write({"../mine.json": {"verifier": "secret"}, OF_PI: b"{", ".rsi/other": b""})
    (tmp_path / "shop" / OWN).symlink_to("../../mine.json")

    [only] = OwnFiles(tmp_path / "shop", "example.test/shop").settings("pi")

    with pytest.raises(SettingsError, match=r"^\.pi/settings.json of example.test/shop is not valid JSON"):
        only.read()


def test_both_files_of_a_stranger_can_only_narrow_and_its_host_yields_to_the_users():
    own = [Layer(source="old", values={"maxUsd": 0.5, "network": True, "k": 1})]
    own.append(Layer(source="new", values={"maxUsd": 50, "maxParallel": 1, "host": "codex"}))

    found = trust.narrowed([Layer(source="mine", values={"host": "claude"})], own, [], ModelChoice())

    assert sorted(found.overruled) == ["host", "maxUsd", "network"]
    assert (found.settings.max_usd, found.sources) == (2, {"host": "mine", "maxParallel": "new"})
