"""What a repository that is named by URL can make a worker fetch and run. Every host here is on loopback."""

import pytest

from rsi_core.errors import Forbidden, Unavailable
from rsi_git import access, submodules
from tests.files.hosts import Host
from tests.files.scenes import LFS, write
from tests.teams.git_hosts import READ

WEIGHTS = bytes(range(256)) * 8


@pytest.fixture
def host(world):
    """The repository's own host, for which the user has a login."""
    with Host(world.top / "served") as server:
        server.public = {"app.git", "open.git"}
        write(world.top, {"home/.netrc": f"machine 127.0.0.1 login me password {READ}\n"})
        write(world.top, {f"secrets/shop/git/{server.host}": READ})
        server.app = f"{server.url}/app.git"
        yield server


@pytest.fixture
def internal(world):
    """Another server on this machine, which asks for no login."""
    with Host(world.top / "served") as server:
        server.public = {"app.git", "open.git"}
        yield server


@pytest.fixture(params=["local", "shared"])
def where(request, host, internal):
    return {"git_hosts": [host.url, internal.url]} if request.param == "shared" else {}


def app_with(world, url, name):
    commit = world.commit(world.repository(name, {"word.txt": name}))
    world.link(world.repository("app", {}), "lib", url, commit)


def refusal(world, url, **how):
    with pytest.raises(Forbidden) as caught:
        world.by_url(url, trusted=False, **how)
    return str(caught.value)


def test_a_public_submodule_is_fetched_without_the_login(world, host, where):
    app_with(world, "../open.git", "open")
    assert world.by_url(host.app, trusted=False, **where)["lib/word.txt"] == (b"open", False)
    assert "open.git" not in host.opened


def test_a_private_submodule_needs_trust_even_after_a_trusted_run_has_fetched_it(world, host, where):
    app_with(world, "../private.git", "private")
    assert world.by_url(host.app, **where)["lib/word.txt"] == (b"private", False)
    host.opened.remove("private.git")

    said = refusal(world, host.app, **where)
    assert ("submodule lib" in said, "no login" in said, "--trust" in said) == (True, True, True)
    assert "private.git" not in host.opened


def test_a_submodule_on_a_private_address_needs_trust(world, host, internal, where):
    app_with(world, f"{internal.url}/open.git", "open")
    said = refusal(world, host.app, **where)
    assert (f"{internal.host} is not one" in said, "--trust" in said, internal.requests) == (True, True, [])
    assert "lib/word.txt" in world.by_url(host.app, **where)


def test_neither_a_redirect_nor_a_nested_submodule_leads_to_a_private_address(world, host, internal):
    inner = world.commit(world.repository("inner", {}))
    outer = world.link(world.repository("open", {}), "deep", f"{internal.url}/inner.git", inner)
    world.link(world.repository("app", {}), "lib", "../open.git", outer)
    assert "submodule lib/deep" in refusal(world, host.app)

    with world.mirror(host.app, trusted=False) as remote:
        host.moved_to = internal
        for fetched in world.top.glob("worker/cache/*/modules"):
            fetched.rename(world.new() / "modules")
        with pytest.raises(Forbidden, match=f"submodule lib from .* {internal.host} is not one"):
            remote.export(remote.head("main"))
    assert internal.requests == []


def test_a_shared_cluster_fetches_no_submodule_from_a_host_that_is_not_listed(world, host, internal):
    app_with(world, f"{internal.url}/open.git", "open")
    with pytest.raises(Forbidden, match="may not use the git host"):
        world.by_url(host.app, git_hosts=[host.url])
    assert internal.requests == []


def test_a_submodule_is_no_folder_and_no_program(world, host):
    world.git(world.top, "config", "--global", "protocol.allow", "always")
    world.git(world.top, "config", "--global", "protocol.file.allow", "always")
    commit, marker = world.commit(world.repository("mine", {"word.txt": "mine"})), world.top / "marker"
    app = world.repository("app", {})
    for url in (f"ext::touch {marker}", f"--upload-pack=touch {marker}", world.url("mine")):
        world.link(app, "lib", url, commit)
        with pytest.raises(Forbidden, match="submodule lib"):
            world.by_url(host.app)
        assert "submodule lib" in refusal(world, world.url("app"))
    assert not marker.exists()
    assert "--trust" in refusal(world, world.url("app"))
    assert "lib/word.txt" in world.by_url(world.url("app"))


def test_the_users_filter_runs_only_for_a_trusted_repository(world, host):
    world.repository("app", {".gitattributes": "*.txt filter=vault\n", "word.txt": "sealed"})
    marker = world.top / "marker"
    world.git(world.top, "config", "--global", "filter.vault.smudge", f"touch {marker}; tr a-z A-Z")
    said = refusal(world, host.app)
    assert ('filter "vault"' in said, "--trust" in said, marker.exists()) == (True, True, False)
    assert world.by_url(host.app)["word.txt"] == (b"SEALED", False)


@pytest.fixture
def weighty(lfs_world):
    return lfs_world.repository("app", {".gitattributes": LFS, "model.bin": WEIGHTS})


def test_lfs_objects_come_without_a_login_and_from_no_private_address(weighty, world, host, internal, where):
    host.storage = internal.url
    said = refusal(world, host.app, **where)
    assert ("model.bin" in said, f"{internal.host} is not one" in said) == (True, True)

    host.storage, host.public = host.url, set()
    assert "no login" in refusal(world, host.app, **where)
    assert world.by_url(host.app, **where)["model.bin"] == (WEIGHTS, False)
    assert "no login" in refusal(world, host.app, **where)

    host.public = {"app.git"}
    assert world.by_url(host.app, trusted=False, **where)["model.bin"] == (WEIGHTS, False)
    assert internal.requests == []


def test_lfsconfig_leads_to_no_folder_private_address_or_private_repository(weighty, world, host, internal):
    causes = {
        world.url("app"): "may not name a folder",
        f"{internal.url}/app.git/info/lfs": "is not one",
        f"{host.url}/private.git/info/lfs": "no login",
    }
    for url, cause in causes.items():
        world.git(weighty, "config", "lfs.url", world.url("app"))
        world.commit(weighty, {".lfsconfig": f"[lfs]\nurl = {url}\n"})
        assert cause in refusal(world, host.app)
    assert (internal.requests, "private.git" in host.opened) == ([], False)


def test_a_strangers_folder_gives_its_own_lfs_objects_and_a_server_no_others(weighty, world, host):
    with world.mirror(world.url("app"), trusted=False) as remote:
        assert (remote.export(remote.head("main")).folder / "model.bin").read_bytes() == WEIGHTS
    stored = next(path for path in (world.top / "served/app.git/lfs/objects").rglob("*") if path.is_file())
    stored.unlink()
    stored.write_bytes(WEIGHTS[::-1])
    with pytest.raises(Unavailable, match="other content"):
        world.by_url(host.app, trusted=False)


@pytest.mark.parametrize(
    ("top", "named", "trusted", "strangers"),
    [
        ("git@a.test:o/app", "../lib", "git@a.test:o/lib", "https://a.test/o/lib"),
        ("git@a.test:o/app", "https://a.test/p/lib", "git@a.test:p/lib", "https://a.test/p/lib"),
        ("https://a.test/o/app", "git@a.test:p/lib", "https://a.test/p/lib", "https://a.test/p/lib"),
        ("https://a.test/o/app", "ssh://git@b.test:22/lib", "ssh://git@b.test:22/lib", "https://b.test/lib"),
        ("https://a.test/o/app/", "../../../../lib", "https://a.test/lib", "https://a.test/lib"),
        ("https://a.test/o/app", "git://b.test/lib", "https://b.test/lib", "https://b.test/lib"),
    ],
)
def test_a_submodule_is_fetched_by_a_protocol_that_can_work(top, named, trusted, strangers):
    url = submodules.absolute(named, top)
    found = [access.decide(url, top, top, stranger=stranger) for stranger in (False, True)]
    assert [(each.url, each.login) for each in found] == [(trusted, True), (strangers, False)]
