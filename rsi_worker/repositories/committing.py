"""The git tree that an adoption would push, which must differ from its parent by exactly the approved changes."""

import os
import posixpath
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rsi_core.errors import Refused
from rsi_core.harness.surface import Change
from rsi_git import entries, storing
from rsi_git.entries import GITLINK, Entry
from rsi_worker.repositories.git import Git, GitFailed

_KINDS = {GITLINK: "a submodule", "120000": "a link"}


def tree_with(git: Git, scratch: Path, parent: str, changes: Sequence[Change]) -> str:
    """Write the tree of `parent` with `changes`. Raises unless git records exactly those changes.

    The caller has compared the files of `parent` with what each change expects there.
    """
    index = {"GIT_INDEX_FILE": f"{tempfile.mkdtemp(dir=scratch)}/index"}
    absent = Entry("000000", "0" * len(parent))
    git("read-tree", parent, env=index)
    paths = [posixpath.normpath(change.real) for change in changes]
    stored = entries.of_commit(git, parent)
    converts = any(posixpath.basename(path) == ".gitattributes" for path in stored)

    approved = []
    for path, change in zip(paths, changes, strict=True):
        before = after = absent
        if change.before:
            before = Entry(change.before.git_mode, stored.get(path, absent).oid)
        if change.after:
            after = Entry(change.after.git_mode, _store(git, scratch, parent, change, converts))
        approved.append((path, before, after))
    listing = "".join(f"{after.mode} {after.oid}\t{path}\0" for path, _, after in approved)
    git("update-index", "-z", "--index-info", stdin=os.fsencode(listing), env=index)
    tree = git.line("write-tree", env=index)

    made = _difference(git, parent, tree)
    for path, before, after in made:
        if (path, before, after) not in approved:
            raise Refused(_unapproved(path, before, paths))
    if lost := [path for path, before, after in approved if (path, before, after) not in made]:
        raise Refused(
            f"Git would not record the change to {lost[0]} as the diff shows it, so nothing is pushed."
        )
    return tree


def _store(git: Git, scratch: Path, parent: str, change: Change, converts: bool) -> str:
    if change.after and not converts:
        return git.line("hash-object", "-w", "--no-filters", "--stdin", stdin=change.after.data)
    try:
        return storing.store(git, parent, change, Path(tempfile.mkdtemp(dir=scratch)))
    except GitFailed as error:
        if "encod" not in str(error):
            raise
        raise Refused(
            f"{change.real} is not in the working-tree-encoding that .gitattributes gives it. {error}"
        ) from None


def _difference(git: Git, parent: str, tree: str) -> list[tuple[str, Entry, Entry]]:
    records = git.records("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", parent, tree)
    found = []
    for about, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = about.removeprefix(":").split()
        found.append((path, Entry(old_mode, old_id), Entry(new_mode, new_id)))
    return found


def _unapproved(path: str, before: Entry, approved: Sequence[str]) -> str:
    kind = _KINDS.get(before.mode, "a file")
    if within := next((each for each in approved if each.startswith(f"{path}/")), None):
        fix = (
            "Make this change in the submodule's own repository."
            if before.mode == GITLINK
            else "Move it first."
        )
        return f"{path} is {kind} in the remote, and a commit that writes {within} would delete it. {fix}"
    return f"{path} is {kind} in the remote, and the commit would change it in a way that the diff does not show."
