"""The workflow that `rsi init --ci` writes. `tests/ledger/cli/test_workflow.py` runs its steps."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

import rsi_hosts
from rsi_cli.ci import source
from rsi_cli.tools import cache
from tests.cli.scenes import begin
from tests.support.runner import Job
from tests.support.users import NoCluster, User

INIT = ("init", "--ci", "--no-try")
SHA = "0123456789" * 4


@pytest.fixture
def user(model, tmp_path):
    return User(NoCluster(tmp_path), model, tmp_path)


def written(user, *options):
    file = Path(user.json(*INIT, *options)["workflow"])
    return file, yaml.load(file.read_text(), yaml.BaseLoader)


@pytest.mark.service
def test_actionlint_accepts_the_workflow_of_each_host_in_a_folder_of_any_name(user):
    names = ["plain", "a b/[c]+d", '!it\'s: "$(x)" #é🙂', "q?*"]
    begin(user, {f"{name}/AGENTS.md": "Be brief.\n" for name in names})
    user.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/c++/$(x)")
    for host, name in zip(rsi_hosts.HOSTS, names, strict=True):
        user.cwd = user.project / name
        _, workflow = written(user, "--here", "--host", host)
        steps = [step for job in workflow["jobs"].values() for step in job["steps"]]

        assert workflow["defaults"]["run"]["working-directory"] == name
        assert workflow["on"].keys() == {"pull_request", "push"}
        assert workflow["permissions"] == {"contents": "read"}
        assert not any("${{" in step.get("run", "") for step in steps)
        assert {step["with"]["persist-credentials"] for step in steps if "uses" in step} == {"false"}
        assert [step for step in steps if "secrets." in str(step)] == steps[-1:]
        assert f"--host {host} " in steps[-1]["run"]
        assert steps[-1]["env"].keys() > set(rsi_hosts.get(host).install.keys) > set()
        assert "head.repo.full_name == github.repository" in workflow["jobs"]["trial"]["if"]

    linters = cache.from_conda("actionlint", "actionlint", ["actionlint >=1.7.9", "shellcheck"])
    command = [linters / "actionlint", "-verbose", "-shellcheck", linters / "shellcheck"]
    done = subprocess.run(
        command, cwd=user.project, env=user.env, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert "0 errors in 4 files" in done.stderr


def test_the_paths_cover_the_teams_hosts_imports_and_links_and_the_settings_choose_cap_and_aim(user):
    settings = {"host": "claude", "hosts": ["claude", "codex"], "maxUsd": 80, "requireTrial": "cheaper"}
    skill = "---\nname: ship\ndescription: Ships.\n---\n"
    files = {".rsi/settings.json": json.dumps(settings), "tools/skills/ship/SKILL.md": skill}
    begin(user, files | {"CLAUDE.md": "@notes/c++.txt\n", "notes/c++.txt": "Be brief.\n", "src/a.py": ""})
    (user.project / ".claude").mkdir()
    (user.project / ".claude/skills").symlink_to("../tools/skills")

    _, workflow = written(user)

    paths = workflow["on"]["pull_request"]["paths"]
    assert paths == workflow["on"]["push"]["paths"]
    assert set(paths) == {
        *(".github/workflows/rsi.yml", ".rsi**", ".claude**", ".codex**", ".agents/skills**"),
        *("CLAUDE.md**", "CLAUDE.local.md**", "AGENTS.md**", "AGENTS.override.md**"),
        *(r"notes/c\+\+.txt**", "tools/skills**", "**/*.md", "**/.claude/rules/**", "**/.claude/skills/**"),
    }
    trial = workflow["jobs"]["trial"]["steps"][-1]["env"]
    assert (trial["MAX_USD"], trial["REQUIRE"]) == ("80", "cheaper")


def test_a_file_that_is_there_is_never_changed(user):
    file, _ = written(user)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert user.json(*INIT)["notes"][-1] == ".github/workflows/rsi.yml is up to date."

    file.write_text("mine")
    report = user.json(*INIT)
    assert (report["workflow"], file.read_text()) == (None, "mine")
    assert "left alone" in report["notes"][-1]

    file.unlink()
    file.symlink_to("elsewhere")
    assert (user.json(*INIT)["workflow"], file.exists()) == (None, False)


def test_a_folder_that_no_workflow_can_serve_is_refused_before_anything_is_written(user):
    for folder, cause in (
        (user.folder / "loose", "git init"),
        (user.project / "${{ github.token }}", "Rename"),
    ):
        folder.mkdir()
        user.cwd = folder
        assert cause in user.error(*INIT, "--here", "--host", "pi", code=2)
        assert list(folder.iterdir()) == []


def test_without_an_address_the_workflow_installs_nothing(user, tmp_path):
    job = Job(written(user)[0], "lint", user.project, tmp_path / "temp", user.env, {})

    done = job.run("Install rsi", RSI_SOURCE="")

    assert (done.returncode, (tmp_path / "temp/rsi").exists()) == (1, False)
    assert "Set the variable RSI_SOURCE" in done.stdout


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:token@git.example/Team/rsi", f"git+https://git.example/Team/rsi@{SHA}"),
        ("ssh://git@git.example:22/team/rsi.git", f"git+https://git.example/team/rsi.git@{SHA}"),
        ("ssh://git@work/team/rsi.git", None),
        ("file:///home/me/rsi", None),
    ],
)
def test_an_installation_from_git_gives_its_commit_and_no_password(url, expected):
    assert (
        source.of_record(json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": SHA}})) == expected
    )


def test_an_archive_is_pinned_by_its_hash_and_an_index_gives_no_address():
    record = {"url": "https://files.example/rsi.whl?token=x", "archive_info": {"hashes": {"sha256": SHA}}}
    assert source.of_record(json.dumps(record)) == f"https://files.example/rsi.whl#sha256={SHA}"
    assert source.of_record(json.dumps(record | {"url": "file:///rsi.whl"})) is None
    assert source.of_record("{}") is None


def test_a_clone_gives_its_origin_only_if_it_is_rsi_and_its_commit_is_there(user):
    def found():
        return source.of_record(json.dumps({"url": user.project.as_uri(), "dir_info": {}}))

    user.git("remote", "add", "origin", "git@git.example:team/rsi.git")
    user.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert found() is None
    user.write("rsi_cli/main.py", "")
    user.commit()
    assert found() is None
    user.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert found() == f"git+https://git.example/team/rsi.git@{user.git('rev-parse', 'HEAD')}"
