"""A worker's copy of a remote repository."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import rsi_hosts
from rsi_core.errors import EmptyRepository, Refused, Unavailable, UsageError
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import Surface
from rsi_core.repositories import projects
from rsi_core.wire.requests import Remote
from rsi_git import harness, submodules
from rsi_git.access import Access
from rsi_git.tree import Tree
from rsi_worker.repositories import git_login
from rsi_worker.repositories.git import Git, GitFailed
from rsi_worker.repositories.remote_repository import RemoteRepository
from rsi_worker.runtime import cache
from rsi_worker.runtime.job import Job


@dataclass(frozen=True)
class Export:
    """A new folder with all of a commit's files."""

    folder: Path
    paths: set[str]
    notes: list[str]
    # The paths outside submodules, whose rules are another project's.
    own: Collection[str]


@dataclass(frozen=True)
class Mirror:
    repository: RemoteRepository
    url: str
    scratch: Path
    layout: Layout

    @property
    def git(self) -> Git:
        return self.repository.git

    def resolve(self, ref: str | None) -> tuple[str, str]:
        """The commit that `ref` names, and the branch that an adoption would aim at."""
        # The mirror's own HEAD says nothing about the remote's.
        branches, ref = self.branches(), None if ref == "HEAD" else ref
        if ref in branches:
            return branches[ref], ref
        head = self.git.line("ls-remote", "--symref", "--", self.url, "HEAD")
        default = head.split("\t")[0].removeprefix("ref: refs/heads/")
        if not branches:
            raise EmptyRepository(f"{self.url} has no commit yet. Push one first.")
        if default not in branches:
            raise UsageError(
                f"{self.url} has no default branch.",
                terminal="Name one with --ref.",
                page="Name one when you start the run.",
            )
        try:
            return self.git.line("rev-parse", "--verify", f"{ref or branches[default]}^{{commit}}"), default
        except GitFailed:
            raise UsageError(f'{self.url} has no branch, tag or commit "{ref}".') from None

    def branches(self) -> dict[str, str]:
        return self._branches

    @cached_property
    def _branches(self) -> dict[str, str]:
        listed = self.git.line("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def head(self, branch: str) -> str:
        if commit := self.branches().get(branch):
            return commit
        raise Refused(f"{self.url} no longer has the branch {branch}.")

    def export(self, commit: str) -> Export:
        tree, folder = Tree.of_commit(self.repository, commit), Path(tempfile.mkdtemp(dir=self.scratch))
        notes = tree.write(folder, paths := set(tree.files()))
        return Export(folder, paths, tree.left_out() + notes, tree.entries)

    def surface(self, commit: str) -> Surface:
        """The harness as a clone of the commit would have it on disk."""
        return harness.write(Tree.of_commit(self.repository, commit), self.scratch, "", self.layout).surface


@contextmanager
def fetched(job: Job, *, as_pinned: bool = False) -> Iterator[Mirror]:
    """The run's remote, locked against this worker's other steps. It is up to date, unless `as_pinned` will do."""
    source = job.submission.source
    assert isinstance(source, Remote)
    projects.check_address(url := source.url, source.ref)
    entry = cache.entry(job, "remote", url)
    repository = RemoteRepository(job, url, entry, Access(url, login=True, own_host=True), entry / "git")
    git, at = (
        repository.git,
        partial(Mirror, repository, scratch=job.folder, layout=rsi_hosts.layout_of(job.run.host)),
    )
    with cache.exclusively(job, entry):
        if not repository.prepare():
            git("init", "--bare", "--template=")
        elif as_pinned and (known := at(url)).branches().get(str(job.pinned.branch)) == job.pinned.commit:
            yield known
            return
        try:
            with job.lease.off_the_clock():
                url = submodules.fetch_branches(git, url)
        except GitFailed as error:
            raise Unavailable(f"Cannot fetch {url}. {git_login.advice(job, url)} {error}") from None
        yield at(url)
