"""Repositories with random git features give the files of a plain recursive clone, whichever way they are read.

`SEEDS=0-100` in the environment runs other seeds.
"""

import os
import random

import pytest

from rsi_core.harness.folder import read_surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.files.scenes import LFS, SKILL, contents, files_of, write

FIRST, LAST = map(int, os.environ.get("SEEDS", "0-3").split("-"))
TEXT = "one $Id$\ntwo $Format:%H$\n"
# A line of .gitattributes, and a file that it rules.
ATTRIBUTES = [
    ("*.csv text eol=crlf", "data/a b.csv", "1,2\n3,4\n"),
    ("*.sh text eol=lf", "run.sh", "true\r\n"),
    ("* text=auto", "ü.txt", "mixed\r\nends\n"),
    ("*.md text eol=crlf", "docs/guide.md", TEXT),
    ("*.raw -text", "keep.raw", "a\r\nb\n"),
    ("*.c ident", "src/main.c", TEXT),
    ("*.rc text working-tree-encoding=UTF-16LE eol=crlf", "app.rc", "é\r\n".encode("utf-16-le")),
    ("private/** export-ignore", "private/test.txt", TEXT),
    ("version.txt export-subst", "version.txt", TEXT),
    ("*.x filter=unknown", "plain.x", TEXT),
]
PREFERENCES = ["core.autocrlf=true", "core.autocrlf=input", "core.eol=crlf", "core.symlinks=false"]


class Builder:
    def __init__(self, world, seed, lfs):
        self.world, self.random, self.lfs = world, random.Random(seed), lfs

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def files(self, word):
        chosen = [each for each in ATTRIBUTES if self.maybe()]
        if self.lfs:
            chosen.append((LFS, f"assets/{word}.bin", self.random.randbytes(3000)))
        files = {path: content for _, path, content in chosen}
        return files | {
            ".gitattributes": "".join(f"{line}\n" for line, _, _ in chosen),
            "word.txt": f"{word}\n",
        }

    def library(self, name, nested):
        folder = self.world.repository(name, self.files(name) | {"SKILL.md": SKILL})
        if nested:
            self.library(f"{name}-inner", nested=False)
            self.add(folder, f"{name}-inner", "deps/inner")
            self.world.commit(folder)

    def add(self, folder, name, path):
        url = f"../{name}.git" if self.maybe() else self.world.url(name)
        self.world.git(folder, "submodule", "add", url, path)
        self.world.git(folder / path, "submodule", "update", "--init", "--recursive")

    def project(self):
        """The author's working tree, whose history ends in the branch `old` and then `main`."""
        world, git = self.world, self.world.git
        app = world.repository(
            "app", self.files("old") | {"rules/agents.md": "Be brief.\n", "tool": "#!/bin/sh\n"}
        )
        (app / "tool").chmod(0o755)
        (app / "AGENTS.md").symlink_to("rules/agents.md")
        (app / ".pi").mkdir()
        skills = "shared/skills" if self.maybe() else ".pi/skills"
        if skills != ".pi/skills":
            (app / ".pi/skills").symlink_to("../shared/skills")
        if self.maybe():
            (app / "dangling").symlink_to("no/where")
        self.library("skill", nested=False)
        self.add(app, "skill", f"{skills}/lore")
        self.library("lib", nested=self.maybe())
        self.add(app, "lib", "vendor/lib")
        world.commit(app)
        git(app, "push", "origin", "HEAD:refs/heads/old")

        match self.random.choice(["move", "remove", "advance", "inline"]):
            case "move":
                git(app, "mv", "vendor/lib", "third party")
            case "advance":
                world.commit(app / "vendor/lib", {"word.txt": "newer\n"})
            case removal:
                git(app, "rm", "--force", "vendor/lib")
                write(app, {"vendor/lib/copy.txt": "inlined\n"} if removal == "inline" else {})
        for path in git(app, "ls-files", "-z", "*.rc", "*.bin").split("\0")[:-1]:
            (app / path).unlink()
        world.commit(app, self.files("new") | {"rules/agents.md": "Be brief.\nBe kind.\n"})
        return app

    def checkout(self):
        """Another person's clone, with their preferences and habits."""
        world, git = self.world, self.world.git
        for setting in filter(lambda _: self.maybe(0.35), PREFERENCES):
            git(world.top, "config", "--global", *setting.split("="))
        if self.maybe(0.3):
            write(world.top, {"home/.config/git/attributes": "*.txt text eol=crlf\n"})
        shape = self.random.choice([[], ["--filter=blob:none"], ["--filter=tree:0"]])
        sparse = ["--sparse"] if self.maybe() else []
        folder = world.clone("app", *shape, *sparse, GIT_LFS_SKIP_SMUDGE=str(int(self.maybe())))
        if self.maybe(0.25):
            git(folder, "worktree", "add", "--detach", folder := world.new())
        git(folder, "submodule", "update", "--init", "--recursive", "--", ".")
        if self.maybe(0.3):
            git(folder, "submodule", "deinit", "--all", "--force")
        if self.maybe():
            git(folder, "config", "core.fileMode", "false")
            (folder / "tool").chmod(0o644)
        if self.maybe() and not sparse:
            git(
                folder,
                "update-index",
                self.random.choice(["--skip-worktree", "--assume-unchanged"]),
                "word.txt",
            )
            write(folder, {"word.txt": "my password\n"})
        # Git compares the contents of a file whose time has changed, and may then call an untouched one modified.
        for path in folder.rglob("*"):
            if path.is_file() and ".git" not in path.parts:
                os.utime(path, (1, 1))
        return folder


def check(world, seed, lfs):
    builder = Builder(world, seed, lfs)
    author = builder.project()
    clones = {name: world.clone("app", "--recurse-submodules", "--branch", name) for name in ("old", "main")}
    expected = {name: contents(folder) for name, folder in clones.items()}
    harness = {name: read_surface(folder, "", PI) for name, folder in clones.items()}
    assert ".pi/skills/lore/SKILL.md" in harness["old"].files
    assert "vendor/lib/SKILL.md" in expected["old"]
    assert world.by_checkout(author) == expected["main"]

    # Without this, git would not fetch a submodule from a folder.
    world.git(world.top, "config", "--global", "protocol.file.allow", "always")
    checkout = builder.checkout()
    before = contents(checkout)
    assert world.by_checkout(checkout) == expected["main"]
    for name in clones:
        commit = world.git(checkout, "rev-parse", f"origin/{name}")
        assert world.by_checkout(checkout, commit) == expected[name]
        assert world.by_url(world.url("app"), commit) == expected[name]
        assert files_of(checkout).harnesses(commit) == (harness[name], harness["main"])
    with world.mirror(world.url("app")) as remote:
        assert remote.surface(commit) == harness["main"]
    assert contents(checkout) == before


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_a_checkout_a_url_and_both_sides_of_a_trial_have_the_files_of_a_clone(world, seed):
    check(world, seed, lfs=False)


@pytest.mark.parametrize("seed", range(FIRST, LAST, 3))
def test_so_do_repositories_with_files_in_git_lfs(lfs_world, seed):
    check(lfs_world, seed, lfs=True)
