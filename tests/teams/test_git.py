"""A team's git hosts and credentials."""

import textwrap

import pytest

from rsi_core.errors import Forbidden, UsageError
from tests.support.teams import remote
from tests.support.users import eventually
from tests.teams.git_hosts import PUSH, READ, HttpHost, ssh_host
from tests.teams.stored import everything


@pytest.fixture
def bare(admin):
    admin.settings(verifier=None)
    admin.commit()
    admin.git("clone", "--bare", admin.project, path := admin.folder / "shop.git")
    return path


@pytest.fixture
def host(bare, team):
    with HttpHost(bare.parent) as server:
        team.set(git_hosts=[server.url])
        server.repo = remote(f"{server.url}/shop.git")
        yield server


def first_error(team, repo):
    """Why the fetch failed, without waiting for its retries."""
    run = team.submit(**repo)
    status = team.until(run, lambda status: status["outcome"] or any("again" in n for n in status["notes"]))
    team.client().post(f"/runs/{run['run']}/stop")
    return f"{status['reason']} {status['notes']}"


def test_probes_read_with_one_token_and_only_the_adoption_worker_can_push(shared, team, admin, bare, host):
    team.keep_secret(f"git/{host.host}", f"\ufeff{READ}\r\n")
    run = team.ended(team.submit("loop", **host.repo))
    assert (run["outcome"], set(host.requests)) == ("pending", {(READ, False)})

    team.keep_secret(f"git/{host.host}", f"deployer:{PUSH}\n", shared.push_secrets)
    adoption = team.approve(run, team.review(run))
    assert "Fake rule 1" in admin.git("show", f"{adoption['branch']}:AGENTS.md", cwd=bare)
    assert {token for token, pushing in host.requests if pushing} == {PUSH}

    mirrors = [path.read_bytes() for path in shared.folder.glob("workers/*/cache/**/config")]
    assert mirrors
    logs = [path.read_bytes() for path in shared.folder.glob("*.log")]
    kept = b"".join([everything(shared, team), *mirrors, *logs])
    assert [word for word in ("shop.git", READ, PUSH) if word.encode() in kept] == ["shop.git"]


def test_another_team_gets_neither_the_token_nor_the_mirror_nor_the_workers_own_login(
    shared, team, rival, host
):
    team.keep_secret(f"git/{host.host}", READ)
    assert team.ended(team.submit(**host.repo))["outcome"] == "probed"
    (shared.folder / "home/.netrc").write_text(f"machine 127.0.0.1 login worker password {READ}\n")
    rival.set(git_hosts=[host.url])
    host.requests.clear()
    assert f"belongs in $RSI_SECRETS_DIR/{rival.name}/git/{host.host}" in first_error(rival, host.repo)
    assert {token for token, _ in host.requests} == {""}


def test_a_redirect_is_not_followed(team, bare, host):
    with HttpHost(bare.parent, moved_to=host) as moved:
        team.set(git_hosts=[moved.url])
        team.keep_secret(f"git/{moved.host}", READ)
        assert "302" in first_error(team, remote(f"{moved.url}/shop.git"))
    assert host.requests == []


def test_an_address_that_is_not_on_an_allowed_host_is_refused_before_any_run_exists(team, bare, host):
    marker = bare.parent / "marker"
    with HttpHost(bare.parent) as unlisted:
        for url in [
            str(bare),
            f"file://{bare}",
            f"ext::touch {marker}",
            f"--upload-pack=touch {marker}",
            f"{unlisted.url}/shop.git",
            f"http://{host.host}@{unlisted.host}/shop.git",
            f"{unlisted.url}#@{host.host}/shop.git",
            f"git://{host.host}/shop.git",
        ]:
            with pytest.raises((Forbidden, UsageError)):
                team.submit(**remote(url))
    assert team.client().get("/runs") == {"runs": []}


def test_a_host_that_is_taken_away_is_closed_to_runs_that_wait(team, host):
    team.set(slots=0)
    run = team.submit(**host.repo)
    team.set(slots=1, git_hosts=[])
    assert "may not use the git host" in team.ended(run)["reason"]["message"]
    assert host.requests == []


def test_a_link_in_a_repository_does_not_read_the_workers_disk(shared, team, admin, bare, host):
    private = admin.write("../private.md", "WORDS-ON-THE-WORKERS-DISK")
    (admin.project / "AGENTS.md").unlink()
    for name in ("AGENTS.md", "notes.md"):
        (admin.project / name).symlink_to(private)
    admin.commit()
    admin.git("push", bare, "HEAD")
    team.keep_secret(f"git/{host.host}", READ)
    team.ended(team.submit(**host.repo))
    assert host.requests
    assert private.read_bytes() not in everything(shared, team)


@pytest.mark.parametrize(
    ("content", "fix"),
    [(READ.encode("utf-16"), "not UTF-8"), (b"\n", "is empty"), (f"# ours\n{READ}", "and nothing else")],
)
def test_a_secret_file_that_cannot_be_a_token_is_named_and_not_sent(team, host, content, fix):
    team.keep_secret(f"git/{host.host}", content)
    message = team.ended(team.submit(**host.repo))["reason"]["message"]
    assert (fix in message, f"{team.name}/git/{host.host}" in message, host.requests) == (True, True, [])


@pytest.mark.linux
def test_an_ssh_key_serves_its_own_team_on_a_host_whose_key_is_known(shared, team, rival, bare):
    with ssh_host(bare.parent) as (address, known, key):
        repo = remote(f"ssh://git@{address}{bare}")
        for each in (team, rival):
            each.set(git_hosts=[address])
        team.keep_secret(f"git/{address}", textwrap.indent(key, "  ").replace("\n", "\r\n").rstrip())
        assert "Host key verification failed" in first_error(team, repo)
        (shared.secrets / "known_hosts").write_text(known)
        assert team.ended(team.submit(**repo))["outcome"] == "probed"
        assert "Permission denied" in first_error(rival, repo)
    assert key.split("\n")[2].encode() not in everything(shared, team)
    eventually(lambda: not list(shared.folder.glob("workers/main/**/ssh-key")))


@pytest.mark.linux
def test_a_repository_gets_the_teams_secrets_and_its_own_cap_once_an_admin_lists_it(team, admin, bare, host):
    team.keep_secret(f"git/{host.host}", READ)
    team.keep_secret("setup/PACKAGES", "opens-the-private-packages")
    admin.settings(setup='test -n "$PACKAGES"', setupSecrets=["PACKAGES"], maxUsd=500)
    admin.commit()
    admin.git("push", bare, "HEAD")

    run = team.ended(team.submit(**host.repo))

    assert "a stranger's, so its setup gets no credential" in run["reason"]["message"]
    listed = admin.json("admin", "team", "set", team.name, "--trusted-repos", f"{host.url}/sh*")
    assert listed["trusted_repos"] == ["127.0.0.1/sh*"]
    run = team.ended(team.submit(**host.repo))
    assert (run["outcome"], run["caps"]["maxUsd"]["value"]) == ("probed", 500)
