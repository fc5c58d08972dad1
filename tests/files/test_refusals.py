"""Where the right files cannot be had, the error names the cause, and its remedy works."""

import shutil

import pytest

from rsi_core.errors import MissingProgram, NotFound, UsageError
from rsi_core.harness.folder import read_surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.files.scenes import LFS, SKILL, files_of, write

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12345\n"


def require_harness(folder):
    files_of(folder).require_harness_on_disk(read_surface(folder, "", PI))


def test_a_submodule_that_is_not_checked_out_is_refused_unless_it_is_optional(world):
    app = world.repository("app", {})
    world.link(app, "vendor", "../lib.git", world.commit(world.repository("lib", {"a": "a"})))
    with pytest.raises(UsageError, match=r"vendor is not checked out.*submodule\.vendor\.update none"):
        world.by_checkout(app)

    world.git(app, "config", "submodule.vendor.update", "none")
    assert list(world.by_checkout(app)) == [".gitmodules"]
    assert world.notes[0].endswith(": vendor")


def test_a_submodules_commit_that_was_never_pushed_is_named(world):
    world.repository("lib", {})
    app = world.repository("app", {})
    commit = world.link(app, "vendor", "../lib.git", "1" * 40)
    with pytest.raises(NotFound, match=r"submodule vendor .* has no commit 111111111111"):
        world.by_url(world.url("app"))
    with pytest.raises(UsageError, match="lacks the commit 111111111111 of the submodule vendor"):
        world.by_checkout(app, commit)

    world.link(app, "vendor", "../lib.git", "1" * 40, update="none")
    assert list(world.by_url(world.url("app"))) == [".gitmodules"]
    assert world.notes[0].endswith(": vendor")


def test_a_partial_clone_that_cannot_reach_its_remote_says_so(world):
    world.repository("app", {"deep/a": "a", "b": "b"})
    clone = world.clone("app", "--filter=blob:none", "--sparse")
    shutil.rmtree(world.top / "served")
    with pytest.raises(UsageError, match="This partial clone lacks files"):
        world.by_checkout(clone)


def test_a_harness_that_a_sparse_checkout_lacks_is_refused(world):
    files = {"AGENTS.md": "Be brief.\n", ".pi/skills/lore/SKILL.md": SKILL, ".rsi/settings.json": "{}"}
    world.repository("app", files)
    clone = world.clone("app", "--sparse")
    lacking = r"harness: \.rsi/settings\.json, \.pi/skills/lore/SKILL\.md\. .*sparse-checkout add"
    with pytest.raises(UsageError, match=lacking):
        require_harness(clone)
    world.git(clone, "sparse-checkout", "add", ".pi", ".rsi")
    require_harness(clone)


def test_a_filter_that_fails_gives_no_files(world):
    app = world.repository("app", {".gitattributes": "*.txt filter=vault\n", "word.txt": "sealed"})
    assert world.by_checkout(app)["word.txt"] == (b"sealed", False)
    assert 'no filter "vault"' in world.notes[0]
    world.git(app, "config", "filter.vault.smudge", "false")
    with pytest.raises(UsageError, match="vault"):
        world.by_checkout(app)


def test_files_in_lfs_need_its_program_unless_they_are_excluded(world, monkeypatch):
    app = world.repository("app", {".gitattributes": LFS, "data/model.bin": POINTER})
    (programs := world.new()).joinpath("git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))
    with pytest.raises(MissingProgram, match=r"git-lfs is not on PATH: data/model\.bin"):
        world.by_checkout(app)

    write(app, {".lfsconfig": "[lfs]\nfetchexclude = data\n"})
    assert world.by_checkout(app)["data/model.bin"] == (POINTER.encode(), False)
    assert world.notes[0].endswith("exclude: data/model.bin")


def test_an_lfs_object_that_was_never_pushed_is_named(lfs_world):
    app = lfs_world.repository("app", {".gitattributes": LFS})
    write(app, {"model.bin": POINTER})
    with pytest.raises(UsageError, match=r"Git LFS cannot download all of model\.bin"):
        lfs_world.by_checkout(app)
