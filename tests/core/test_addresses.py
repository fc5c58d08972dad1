"""Which repository addresses a shared cluster takes. Nothing here is fetched."""

import pytest

from rsi_core.errors import Forbidden
from rsi_core.repositories.addresses import Address, allowed, check_host

HOSTS = ["git.example.test", "example.test:8443", "http://plain.test"]


@pytest.mark.parametrize(
    ("url", "scheme", "host"),
    [
        ("https://git.example.test/group/sub/shop.git", "https", "git.example.test"),
        ("https://me@GIT.Example.test:443/My%20Project/_git/shop", "https", "git.example.test"),
        ("https://example.test:8443/shop", "https", "example.test:8443"),
        ("http://plain.test:80/shop", "http", "plain.test"),
        ("ssh://git@git.example.test:22/~me/shop", "ssh", "git.example.test"),
        ("git@git.example.test:group/shop.git", "ssh", "git.example.test"),
        ("git.example.test:/srv/shop", "ssh", "git.example.test"),
    ],
)
def test_plain_spellings_of_an_allowed_host_pass(url, scheme, host):
    assert allowed(url, HOSTS) == Address(scheme, host)


@pytest.mark.parametrize(
    "url",
    [
        "/srv/shop",
        "./git.example.test:shop",
        "file://git.example.test/srv/shop",
        "file:/srv/shop",
        "ext::git.example.test",
        "git.example.test::shop",
        "git://git.example.test/shop",
        "HTTPS://git.example.test/shop",
        "-oOption@git.example.test:shop",
        "ssh://-oOption@git.example.test/shop",
        "git.example.test:-option",
        "git.example.test:shop;true",
        "ssh://git.example.test/shop'x",
        "ssh://git.example.test%2f@other.test/shop",
        "http://git.example.test/shop",
        "https://git.example.test:8443/shop",
        "https://git.example.test:0443/shop",
        "https://example.test/shop",
        "https://sub.git.example.test/shop",
        "https://git.example.test.other.test/shop",
        "https://git.example.test@other.test/shop",
        "https://other.test#@git.example.test/shop",
        "https://other.test\\@git.example.test/shop",
        "https://git.example.test./shop",
        "https://gıt.example.test/shop",
        "https://git.example.test/shop?x=1",
        "https://git.example.test/shop\n",
        " https://git.example.test/shop",
        "",
    ],
)
def test_folders_helpers_options_odd_spellings_and_other_hosts_are_refused(url):
    with pytest.raises(Forbidden):
        allowed(url, HOSTS)


@pytest.mark.parametrize(
    "url",
    ["ssh://git@new.test:443/shop", "https://new.test:22/shop", "http://new.test:8080/shop", "new.test:shop"],
)
def test_listing_the_host_that_a_refusal_names_allows_the_address(url):
    with pytest.raises(Forbidden) as refusal:
        allowed(url, [])
    assert allowed(url, [check_host(str(refusal.value).split("git host ")[1].split(". ")[0])])


@pytest.mark.parametrize("entry", [" HTTPS://Git.Example.test/ ", "git.example.test:443"])
def test_an_admin_may_spell_a_host_as_a_browser_does(entry):
    assert allowed("https://git.example.test/shop", [check_host(entry)])


@pytest.mark.parametrize(
    "entry", ["", "*", "*.test", "a.test/group", "git@a.test", "a.test:0", "a.test:70000"]
)
def test_an_entry_that_is_not_one_host_is_refused(entry):
    with pytest.raises(ValueError, match="should be HOST"):
        check_host(entry)
