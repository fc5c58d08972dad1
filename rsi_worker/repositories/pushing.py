"""Pushing an adoption's commit, and finding it on the remote."""

from rsi_api.ledger.tables import Adoption, Run
from rsi_core.harness.surface import Change
from rsi_core.repositories import links
from rsi_worker.process.processes import Capture
from rsi_worker.repositories import authorship
from rsi_worker.repositories.mirror import Mirror


def ever_held(remote: Mirror, change: Change, since: str, branch: str) -> bool:
    """Whether a commit on `branch` made the change, even if a later one has edited it."""
    old, new = (set(file.text.split("\n")) if file else set() for file in (change.before, change.after))
    line = max(sorted((new - old) or (old - new)), key=len, default="")[:1000]
    # A branch whose history was rewritten may no longer have `since`.
    span = ("--ignore-missing", remote.head(branch), f"^{since}")
    return bool(line and remote.git("log", "-1", "--format=%H", f"-S{line}", *span, "--", change.real))


def origin(run: Run, adoption: Adoption) -> str:
    return f"rsi run {run.number}{' (fake)' if run.fake else ''}, adoption {adoption.number}"


def has_arrived(remote: Mirror, adoption: Adoption) -> bool:
    """Whether any branch has the adoption's commit.

    Another adoption can have the same branch and the same tree. The number in the message and the author's date
    tell them apart, and both survive a rebase.
    """
    marked = ("--extended-regexp", f"--grep=^From: rsi run .*, adoption {adoption.number}$")
    span = ("--ignore-missing", "--branches", f"^{adoption.parent}")
    return _date(adoption) in remote.git.line("rev-list", "--format=%at", *marked, *span).split("\n")


def push(remote: Mirror, adoption: Adoption, tree: str, message: str) -> str | None:
    """Push one commit and nothing else, never by force. Returns the link for a pull request that the remote offers."""
    git, job, said = remote.git, remote.repository.job, Capture()
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{_date(adoption)} +0000")
    commit = authorship.commit(job, git, str(adoption.parent), tree, message, dates)
    alone = ("--no-follow-tags", "--recurse-submodules=no")
    git("push", *alone, "--", remote.url, f"{commit}:refs/heads/{adoption.branch}", errors=said)
    # A link with a secret in it is no longer a link once it is masked.
    return links.printed(job.masked(said.text))


def _date(adoption: Adoption) -> str:
    return str(int(adoption.created_at.timestamp()))
