"""Making an adoption's commit in a mirror, and pushing it."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from rsi_core.surface import Change
from rsi_worker.git import IDENTITY, Git, GitFailed
from rsi_worker.mirror import Mirror


def ever_held(remote: Mirror, change: Change, since: str, branch: str) -> bool:
    """Whether a commit on `branch` made the change, even if a later one has edited it."""
    old, new = (set(file.text.split("\n")) if file else set() for file in (change.before, change.after))
    line = max(sorted((new - old) or (old - new)), key=len, default="")[:1000]
    span = f"{since}..{remote.head(branch)}"
    return bool(line and remote.git("log", "-1", "--format=%H", f"-S{line}", span, "--", change.real))


def push(
    remote: Mirror, changes: Sequence[Change], parent: str, branch: str, message: str, when: datetime
) -> None:
    """Push one commit, never by force. A repeat finds it there, and makes no second one."""
    git, index = remote.git, {"GIT_INDEX_FILE": str(remote.scratch / "push.index")}
    entries = []
    for change in changes:
        mode, blob = "0", "0" * len(parent)
        if file := change.after:
            mode = "100755" if file.executable else "100644"
            blob = remote.store(change, parent)
        entries.append(f"{mode} {blob}\t{posixpath.normpath(change.real)}\0")
    git("read-tree", parent, env=index)
    git("update-index", "-z", "--index-info", stdin="".join(entries).encode(), env=index)
    tree = git.line("write-tree", env=index)
    if (there := remote.branches().get(branch)) and tree in git.line(
        "log", "--format=%T", f"{parent}..{there}"
    ):
        return
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(when.timestamp())} +0000")
    env = dates | ({} if _has_identity(git) else IDENTITY)
    commit = git.line("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message.encode(), env=env)
    git("push", "--", remote.url, f"{commit}:refs/heads/{branch}")


def _has_identity(git: Git) -> bool:
    with suppress(GitFailed):
        return bool(git("config", "user.email") and git("config", "user.name"))
    return False
