"""A stranger's `setup` learns where the registries are, and none of their credentials."""

import pytest

from rsi_worker.process.environment import Shell
from rsi_worker.workspaces.registries import Registries
from tests.sandbox.scenes import put

NPMRC = """
; a comment
registry=https://ann:s3cret-npm-login@npm.example.test/feed@Release/
@acme:registry = "${SCOPED}"
//npm.example.test/:_authToken=s3cret-npm-token
//npm.example.test/:_password=s3cret-npm-password
_auth=s3cret-npm-auth
otp=s3cret-otp
https-proxy=http://ann:s3cret-proxy@proxy.example.test:3128
"""
PIP_CONF = """
[global]
index_url = https://ann:s3cret%40pip@pip.example.test:8443/simple
client-cert = /keys/s3cret.pem
[install]
extra-index-url =
    https://s3cret-as-user@one.example.test/simple
    http://two.example.test/simple?token=s3cret-query
"""
UV_TOML = """
[[index]]
url = "https://ann:s3cret-uv@uv.example.test/simple"
default = true
"""


def test_addresses_pass_from_files_and_variables_and_no_credential_does(tmp_path):
    put(tmp_path / ".npmrc", NPMRC)
    put(tmp_path / ".config/pip/pip.conf", PIP_CONF)
    shell = {
        "HOME": str(tmp_path),
        "SCOPED": "https://scoped.example.test/",
        "UV_CONFIG_FILE": str(put(tmp_path / "uv.toml", UV_TOML)),
        "PIP_CERT": str(authority := put(tmp_path / "authority.pem", "")),
        "PIP_CLIENT_CERT": str(put(tmp_path / "s3cret.pem", "")),
        "NPM_TOKEN": "s3cret-variable",
        "npm_config__auth": "s3cret-lower-case",
        "UV_INDEX_CORP_USERNAME": "s3cret-name",
        "UV_INDEX": "corp=https://ann:s3cret,@x@named.example.test/simple",
        "UV_FIND_LINKS": "https://links.example.test/s3cret-variable/wheels",
        "YARN_REGISTRY": "https://ann:s3cret/slash@yarn.example.test/",
        "GOPROXY": "https://go.example.test,https://ann:s3cret-go@go.example.test:8443|direct",
        "CARGO_REGISTRIES_CORP_INDEX": "sparse+https://cargo.example.test/index/",
        "CARGO_REGISTRIES_CORP_TOKEN": "s3cret-cargo",
        "CARGO_REGISTRIES_GIT_INDEX": "ssh://s3cret@cargo.example.test/index",
        "https_proxy": "http://ann:s3cret-shell-proxy@proxy.example.test:3128",
    }
    registries = Registries(Shell(shell))

    variables, reads = registries.without_credentials(folder := tmp_path / "given", "/given")

    npmrc, pip_conf = ((folder / name).read_text().splitlines() for name in ("npmrc", "pip.conf"))
    assert "s3cret" not in str([variables, reads, npmrc, pip_conf, Shell(shell).anonymous_proxies])
    assert {
        "registry=https://npm.example.test/feed@Release/",
        "@acme:registry=https://scoped.example.test/",
    } <= {*npmrc}
    assert "index-url=https://pip.example.test:8443/simple" in pip_conf
    assert "extra-index-url=https://one.example.test/simple http://two.example.test/simple" in pip_conf
    assert variables == {
        "NPM_CONFIG_USERCONFIG": "/given/npmrc",
        "PIP_CONFIG_FILE": "/given/pip.conf",
        "PIP_CERT": str(authority),
        "UV_DEFAULT_INDEX": "https://uv.example.test/simple",
        "UV_INDEX": "corp=https://named.example.test/simple",
        "GOPROXY": "https://go.example.test,https://go.example.test:8443|direct",
        "CARGO_REGISTRIES_CORP_INDEX": "sparse+https://cargo.example.test/index/",
    }
    assert {path for path in reads if path.is_relative_to(tmp_path)} == {folder, authority}
    assert {
        ("pip.example.test", 8443),
        ("two.example.test", 80),
        ("scoped.example.test", 443),
    } <= registries.hosts
    assert ("proxy.example.test", 3128) not in registries.hosts
    assert {"s3cret-npm-token", "s3cret@pip", "s3cret-as-user", "s3cret-cargo"} <= {*registries.credentials}


@pytest.mark.parametrize(
    ("path", "withheld"),
    [
        ("/Xk3vP9qLm2ZtB7aw/acme/shop/python/simple/", True),
        ("/4fJq2a-Hn8sLw0RtYcVb3MzKp6eD/acme/", True),
        ("/F/acme/auth/3f2b8c1e-7a4d-4e09-b6c5-91d0e8f7a2b3/npm/", True),
        ("/t/9f86d081884c7d659a2f/simple", True),
        ("/artifactory/api/pypi/pypi-remote-eu-west-1/simple", False),
        ("/acme/_packaging/InternalPackageFeed2/npm/registry/", False),
        ("/api/v4/projects/48151623/packages/pypi/simple", False),
        ("/repository/thirdpartypackages/", False),
    ],
)
def test_an_address_with_a_token_in_its_path_is_withheld_and_the_others_still_pass(tmp_path, path, withheld):
    urls = [f"https://feed.example.test{path}", "https://open.example.test/simple"]
    registries = Registries(Shell({"HOME": str(tmp_path), "PIP_EXTRA_INDEX_URL": " ".join(urls)}))

    variables, _ = registries.without_credentials(tmp_path / "given", "/given")

    assert variables["PIP_EXTRA_INDEX_URL"].split() == (urls[1:] if withheld else urls)
    assert ("feed.example.test" in registries.withheld) == withheld
