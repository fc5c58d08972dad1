"""What git records of an adoption is what the diff showed, or else the adoption is refused."""

import os
import subprocess
import time

import pytest

from rsi_cli.adoption import working_tree
from rsi_cli.project.location import Project
from rsi_core.errors import Refused
from rsi_core.harness.surface import Change, File
from rsi_worker.repositories.committing import tree_with
from rsi_worker.repositories.git import Git
from rsi_worker.runtime.lease import Lease
from tests.history.scenes import change
from tests.support.users import GIT_IDENTITY

SKILL, RULES = ".pi/skills/pack/SKILL.md", "AGENTS.md"
FILE, SCRIPT, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
POINTER = b"version https://git-lfs.github.com/spec/v1\n"
NEW_SKILL, APPEND = change(SKILL, None, b"Pack.\n"), change(RULES, b"a\n", b"a\nb\n")
APPEND_CRLF = change(RULES, b"a\r\n", b"a\r\nb\r\n")


class Repository:
    """One commit, with exactly these entries: bytes for a plain file, or a mode and bytes."""

    def __init__(self, folder, entries):
        self.folder = folder / "project"
        self.folder.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), **GIT_IDENTITY}
        self.git("init")
        for path, entry in entries.items():
            mode, data = entry if isinstance(entry, tuple) else (FILE, entry)
            blob = self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()
            self.git(
                "update-index", "--add", "--cacheinfo", mode, "1" * 40 if mode == SUBMODULE else blob, path
            )
        self.git("commit", "--allow-empty", "--message=Begin")

    def git(self, *args, stdin=b""):
        return subprocess.check_output(["git", *args], cwd=self.folder, env=self.env, input=stdin)

    def tree_with(self, *changes):
        self.git("clone", "--quiet", "--bare", ".", bare := self.folder.with_name("remote.git"))
        git = Git.at(Lease(None, 0, 3600, time.monotonic()), bare.parent, self.env | {"GIT_DIR": str(bare)})
        tree = tree_with(git, bare.parent, git.line("rev-parse", "HEAD"), changes)
        entries = (record.replace("\t", " ").split(" ", 3) for record in git.records("ls-tree", "-r", tree))
        return {
            path: (mode, mode == SUBMODULE or git("cat-file", "blob", blob))
            for mode, _, blob, path in entries
        }


def attributes(line):
    return {".gitattributes": f"{line}\n".encode()}


@pytest.mark.parametrize(
    ("entries", "changes", "cause"),
    [
        ({".pi/skills": (SUBMODULE, b"")}, [NEW_SKILL], ".pi/skills is a submodule .* would delete it"),
        (
            {".pi": (SUBMODULE, b""), ".gitmodules": b'[submodule "p"]\npath = .pi\nignore = all\n'},
            [change(SKILL, b"Pack.\n", b"Pack well.\n")],
            ".pi is a submodule",
        ),
        ({".pi/skills": (SUBMODULE, b"")}, [NEW_SKILL.inverse()], f"would not record the change to {SKILL}"),
        ({".pi/skills": b"A note.\n"}, [NEW_SKILL], ".pi/skills is a file"),
        ({".pi/skills": (LINK, b"/etc/skills")}, [NEW_SKILL], ".pi/skills is a link"),
        ({f"{SKILL}/notes": b"Mine.\n"}, [NEW_SKILL], "notes is a file .* does not show"),
        ({RULES: (LINK, b"a\n")}, [APPEND], "AGENTS.md is a link"),
        ({RULES: (SCRIPT, b"a\n")}, [APPEND], "does not show"),
        ({RULES: b"Mine.\n"}, [change(RULES, None, b"a\n")], "does not show"),
        ({}, [NEW_SKILL, change(SKILL, None, b"The same file, through a link.\n")], "would not record"),
        (attributes(".pi/** filter=git-crypt"), [NEW_SKILL], 'the filter "git-crypt"'),
        (attributes("*.md filter=lfs -text") | {RULES: POINTER}, [APPEND], 'the filter "lfs"'),
        (attributes("* text") | {RULES: b"a\n"}, [change(RULES, b"a\r\n", b"a\n")], "would not record"),
        (attributes("*.md working-tree-encoding=UTF-16"), [NEW_SKILL], "UTF-16"),
    ],
)
def test_a_commit_that_would_differ_from_the_approved_change_is_refused(tmp_path, entries, changes, cause):
    with pytest.raises(Refused, match=cause):
        Repository(tmp_path, entries).tree_with(*changes)


@pytest.mark.parametrize(
    ("line", "stored", "made", "wanted"),
    [
        ("*.md text eol=crlf", b"a\n", APPEND_CRLF, b"a\nb\n"),
        ("*.md eol=crlf", b"a\n", APPEND, b"a\nb\n"),
        ("*.md text eol=crlf", None, change(RULES, None, b"a\r\n"), b"a\n"),
        ("* text=auto", b"a\r\n", APPEND_CRLF, b"a\r\nb\r\n"),
        ("* ident", b"$Id$\n", change(RULES, b"$Id: 1 $\n", b"$Id: 1 $\nb\n"), b"$Id$\nb\n"),
        ("* -text", None, change(RULES, None, b"a\r\n"), b"a\r\n"),
        ("*.png filter=lfs", b"a\r\n", APPEND_CRLF, b"a\r\nb\r\n"),
    ],
)
def test_a_file_is_stored_as_the_attributes_say(tmp_path, line, stored, made, wanted):
    repository = Repository(tmp_path, attributes(line) | ({RULES: stored} if stored else {}))
    assert repository.tree_with(made)[RULES] == (FILE, wanted)


def test_a_commit_keeps_links_submodules_and_modes_that_the_change_does_not_name(tmp_path):
    others = {"vendor": (SUBMODULE, b""), RULES: (LINK, b"CLAUDE.md")}
    repository = Repository(
        tmp_path, others | {"CLAUDE.md": (SCRIPT, b"a\n"), "old.md": b"Old.\n", "go.sh": b"go\n"}
    )
    through_link = change(RULES, b"a\n", b"a\nb\n", executable=True).model_copy(update={"real": "CLAUDE.md"})
    chmod = Change(
        path="go.sh", real="go.sh", before=File(data=b"go\n"), after=File(data=b"go\n", executable=True)
    )

    assert repository.tree_with(through_link, chmod, change("old.md", b"Old.\n", None), NEW_SKILL) == {
        "vendor": (SUBMODULE, True),
        RULES: (LINK, b"CLAUDE.md"),
        "CLAUDE.md": (SCRIPT, b"a\nb\n"),
        "go.sh": (SCRIPT, b"go\n"),
        SKILL: (FILE, b"Pack.\n"),
    }


@pytest.mark.parametrize(
    ("entries", "command", "path", "cause"),
    [
        ({".pi/skills": (SUBMODULE, b"")}, ["status"], SKILL, "not checked out"),
        ({SKILL: b"Mine.\n"}, ["sparse-checkout", "set", "src"], SKILL, "sparse checkout"),
        ({RULES: (LINK, b"CLAUDE.md")}, ["config", "core.symlinks", "false"], RULES, "as a plain file"),
    ],
)
def test_a_checkout_is_not_written_where_git_would_see_another_change(
    tmp_path, entries, command, path, cause
):
    repository = Repository(tmp_path, entries)
    repository.git(*command)
    repository.git("reset", "--hard")
    project = Project(repository.folder, repository.folder, in_git=True)

    working_tree.require_ordinary(project, [".pi/prompts/new.md"])
    with pytest.raises(Refused, match=cause):
        working_tree.require_ordinary(project, [path])


def test_a_revert_leaves_the_folder_of_a_submodule_that_is_not_checked_out(tmp_path):
    repository = Repository(tmp_path, {".pi/skills": (SUBMODULE, b"")})
    project, unknown = Project(repository.folder, repository.folder, in_git=True), {"keep": [], "modes": {}}
    for made in (NEW_SKILL, NEW_SKILL.inverse()):
        working_tree.write(project, [made], unknown)
    assert (repository.git("status", "--porcelain"), os.listdir(repository.folder / ".pi/skills")) == (
        b"",
        [],
    )
