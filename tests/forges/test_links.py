"""Remotes' addresses, and the links at which a person opens a pull request."""

import pytest

from rsi_core.errors import UsageError
from rsi_core.repositories import links, projects

ORGANISATION = "ContosoManufacturingEurope"
AZURE = "https://dev.azure.com/acme/My%20Web/_git/shop/pullrequestcreate?sourceRef=rsi/1&targetRef=main"
DATA_CENTER = (
    "https://git.example:8443/projects/A/repos/b/pull-requests?create&sourceBranch=refs%2Fheads%2Frsi%2F1"
)
LAB = "http://git.example/a/b/-/merge_requests/new?merge_request%5Bsource_branch%5D=rsi%2F1"


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@github.com:Acme/shop.git", "https://github.com/Acme/shop/compare/main...rsi/1?expand=1"),
        (
            "https://gitlab.com/a/b/c",
            "https://gitlab.com/a/b/c/-/merge_requests/new"
            "?merge_request%5Bsource_branch%5D=rsi/1&merge_request%5Btarget_branch%5D=main",
        ),
        ("git@bitbucket.org:a/b.git", "https://bitbucket.org/a/b/pull-requests/new?source=rsi/1&dest=main"),
        ("https://acme@dev.azure.com/acme/My%20Web/_git/shop", AZURE),
        ("git@ssh.dev.azure.com:v3/acme/My%20Web/shop", AZURE),
        ("ssh://git@bitbucket.example:7999/a/b.git", None),
        ("git@github.com-work:a/b.git", None),
        ("/srv/shop.git", None),
    ],
)
def test_a_link_is_built_only_for_a_public_service(url, link):
    assert links.known(url, "main", "rsi/1") == link


@pytest.mark.parametrize(
    ("lines", "link"),
    [
        (["", "Create pull request for rsi/1:", f"  {DATA_CENTER}", ""], DATA_CENTER),
        (
            ["Policy: https://git.example/rules", "To create a merge request for rsi/1, visit:", f"  {LAB}"],
            LAB,
        ),
        ([f"Open a pull request at {LAB}"], LAB),
        (
            ["2 vulnerabilities were found. To find out more, visit:", "  https://git.example/a/b/security"],
            None,
        ),
        (["Create a pull request:", "  javascript:alert(1)"], None),
        (["Create a pull request:", "  https://me:secret@git.example/a"], None),
        (["Create a pull request:", "  https://git.example/a\x1b[2J"], None),
        (["Create a pull request:", '  https://git.example/a"><b>'], None),
    ],
)
def test_only_a_plain_link_for_a_pull_request_is_taken_from_a_push(lines, link):
    output = "".join(f"remote: {line}        \n" for line in lines) + "To https://git.example/a/b\n"
    assert links.printed(output) == link


def test_the_name_of_an_azure_organisation_is_not_a_token():
    projects.check_address(f"https://{ORGANISATION}@dev.azure.com/{ORGANISATION}/web/_git/shop", None)
    projects.check_address(
        f"https://{ORGANISATION}@{ORGANISATION.lower()}.visualstudio.com/web/_git/shop", None
    )
    for login in ("a1b2c3d4" * 6, f"{ORGANISATION}:x"):
        with pytest.raises(UsageError, match="a password or a token"):
            projects.check_address(f"https://{login}@dev.azure.com/{ORGANISATION}/web/_git/shop", None)
