"""Which forge a remote is on, and which token it gets. No test here makes a request."""

import pytest

from rsi_core.errors import Forbidden, SettingsError, UsageError
from rsi_worker import forges
from rsi_worker.forges import logins, sites

LAB = 'kind = "gitlab"\nurl = "https://git.example/lab/"'


def route(machine, url):
    client = forges.client_for(machine.job, url)
    endpoint = client.endpoint(logins.Login("", ""))
    return endpoint.root + endpoint.path


def token(machine, url):
    login = logins.find(machine.job, sites.locate(machine.job, url))
    return login and login.token


@pytest.mark.parametrize(
    ("url", "host", "settings", "expected"),
    [
        ("https://GitHub.com/Acme/shop/", "github.com", "", "api.github.com/repos/Acme/shop/pulls"),
        ("ssh://git@ssh.github.com:443/a/b.git", "ssh.github.com:443", "", "api.github.com/repos/a/b/pulls"),
        ("a@acme.ghe.com:a/b.git", "acme.ghe.com", "", "api.acme.ghe.com/repos/a/b/pulls"),
        ("git@gitlab.com:a/b/c", "gitlab.com", "", "gitlab.com/api/v4/projects/a%2Fb%2Fc/merge_requests"),
        ("https://codeberg.org:443/a/b", "codeberg.org", "", "codeberg.org/api/v1/repos/a/b/pulls"),
        (
            "https://git.example:8443/a/b",
            "git.example:8443",
            'kind = "github"',
            "git.example:8443/api/v3/repos/a/b/pulls",
        ),
        (
            "ssh://git@git.example:2222/a/b",
            "git.example:2222",
            'Kind = "Forgejo"',
            "git.example/api/v1/repos/a/b/pulls",
        ),
        (
            "https://git.example/lab/a/b",
            "git.example",
            LAB,
            "git.example/lab/api/v4/projects/a%2Fb/merge_requests",
        ),
        (
            "git@ssh.example:lab/b",
            "ssh.example",
            LAB,
            "git.example/lab/api/v4/projects/lab%2Fb/merge_requests",
        ),
    ],
)
def test_a_remote_leads_to_its_forges_api(machine, url, host, settings, expected):
    machine.team.git_hosts = [host]
    machine.write(
        f"shop/forge/{host}", f'\ufeff# Ours\n{settings}\ntoken = "a-long-token"\n'.replace("\n", "\r\n")
    )
    assert route(machine, url) == f"https://{expected}"
    assert machine.job.masked("is a-long-token") == "is [masked]"


@pytest.mark.parametrize(
    ("url", "settings", "fix"),
    [
        ("https://git.example/a/b", "hidden-words", "should hold only lines"),
        ("https://git.example/a/b", 'hidden-words = "x"', "should hold only lines"),
        ("https://git.example/a/b", 'kind = "gitea"\ntoken = 7', "should hold only lines"),
        ("https://git.example/a/b", 'kind = "hidden-words"', "one of github, gitlab, gitea, forgejo"),
        (
            "https://git.example/a/b",
            'kind = "gitea"\nurl = "https://u:hidden-words@git.example"',
            "should be like",
        ),
        (
            "https://git.example/a/b",
            'kind = "gitea"\ntoken = "hidden-words\\nx"',
            "a character that no token has",
        ),
        ("http://git.example/a/b", 'kind = "gitea"', "over plain HTTP"),
        ("https://git.example/tea/a/b", 'kind = "gitea"', "served under a path"),
        ("https://git.example/other/a/b", LAB, "not the address of a repository"),
        ("https://git.example/../user", 'kind = "gitea"', "not the address of a repository"),
        ("https://git.example/%2e%2e/user", 'kind = "gitea"', "not the address of a repository"),
    ],
)
def test_a_mistake_is_named_without_quoting_the_file(machine, url, settings, fix):
    machine.team.git_hosts = ["git.example", "http://git.example"]
    machine.write("shop/forge/git.example", settings)
    with pytest.raises((SettingsError, UsageError), match=fix) as raised:
        forges.client_for(machine.job, url)
    assert "shop/forge/git.example" in str(raised.value)
    assert "hidden-words" not in str(raised.value)


def test_a_shared_worker_uses_only_the_teams_own_token_for_a_host_that_the_team_may_use(machine):
    url, machine.variables["GH_TOKEN"] = "git@github.com:a/b", "the-workers"
    machine.write("rival/git/github.com", "the-rivals")
    with pytest.raises(Forbidden):
        forges.client_for(machine.job, url)
    machine.team.git_hosts = ["github.com", "gitlab.example"]
    machine.write("shop/git/github.com", "-----BEGIN OPENSSH PRIVATE KEY-----")
    assert forges.client_for(machine.job, url) is None
    assert "no token for https://github.com" in forges.how_to_set_up(machine.job, url)
    machine.write("shop/git/github.com", "deployer:for-git")
    assert token(machine, url) == "for-git"

    machine.write("shop/git/gitlab.example", "for-git")
    assert forges.client_for(machine.job, unknown := "https://gitlab.example/a/b") is None
    assert "$RSI_SECRETS_DIR/shop/forge/gitlab.example" in forges.how_to_set_up(machine.job, unknown)


def test_a_laptop_uses_a_token_only_for_the_host_that_it_was_given_for(laptop):
    public, enterprise, lab = "git@github.com:a/b", "git@code.example:a/b", "git@lab.example:a/b"
    laptop.write("shop/forge/code.example", 'kind = "github"')
    laptop.write("shop/forge/lab.example", 'kind = "gitlab"')
    laptop.variables |= {"GITHUB_TOKEN": "github", "GH_ENTERPRISE_TOKEN": "any", "GITLAB_TOKEN": "gitlab"}
    laptop.program("gh", 'echo "$GITHUB_TOKEN$GH_ENTERPRISE_TOKEN"')
    assert [token(laptop, url) for url in (public, enterprise, lab, "git@gitlab.com:a/b")] == [
        "github",
        *[None] * 3,
    ]

    laptop.variables |= {"GITHUB_SERVER_URL": "https://tea.example", "GITLAB_HOST": "lab.example"}
    assert [token(laptop, url) for url in (public, lab)] == [None, "gitlab"]

    laptop.write(".git-credentials", "https://me:stored@code.example\n")
    laptop.write(".gitconfig", "[credential]\nhelper = store\n")
    assert [token(laptop, url) for url in (public, enterprise)] == [None, "stored"]
    laptop.program("gh", 'echo "$*"')
    assert token(laptop, enterprise) == "auth token --hostname code.example"


def test_a_laptops_aliases_are_resolved(laptop):
    laptop.variables["GH_TOKEN"] = "github"
    laptop.write("ssh_config", "Host work_hub\n  HostName github.com\n")
    laptop.write(".gitconfig", '[url "git@work_hub:acme/"]\ninsteadOf = acme:\n')
    assert route(laptop, "acme:shop") == "https://api.github.com/repos/acme/shop/pulls"
    assert forges.client_for(laptop.job, "git@elsewhere:a/b") is forges.client_for(laptop.job, "/a/b") is None
