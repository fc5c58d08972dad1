"""A worker's copy of a remote repository."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rsi_core import projects
from rsi_core.errors import EmptyRepository, Refused, Unavailable, UsageError
from rsi_core.folder import read_surface
from rsi_core.layout import HostName
from rsi_core.requests import Remote
from rsi_core.surface import Surface
from rsi_worker import cache, git_login
from rsi_worker.git import RAW_ATTRIBUTES, Git, GitFailed
from rsi_worker.job import Job


@dataclass(frozen=True)
class Mirror:
    git: Git
    url: str
    scratch: Path
    host: HostName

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
            raise UsageError(f"{self.url} has no default branch. Name one with --ref.")
        try:
            return self.git.line("rev-parse", "--verify", f"{ref or branches[default]}^{{commit}}"), default
        except GitFailed:
            raise UsageError(f'{self.url} has no branch, tag or commit "{ref}".') from None

    def branches(self) -> dict[str, str]:
        listed = self.git.line("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def head(self, branch: str) -> str:
        if commit := self.branches().get(branch):
            return commit
        raise Refused(f"{self.url} no longer has the branch {branch}.")

    def export(self, commit: str) -> Path:
        """A new folder with the commit's files."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        place = {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": f"{folder}.index"}
        self.git("read-tree", "--reset", "-u", commit, env=place)
        return folder

    def surface(self, commit: str) -> Surface:
        return read_surface(self.export(commit), "", self.host)


@contextmanager
def fetched(job: Job) -> Iterator[Mirror]:
    """The run's remote, up to date, and closed to this worker's other steps for now."""
    source = job.submission.source
    assert isinstance(source, Remote)
    projects.check_address(source.url, source.ref)
    entry = cache.entry(job, "mirror", source.url)
    folder = entry / "git"
    place = {"GIT_DIR": str(folder), "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    env = git_login.environment(job, source.url) | place
    git = Git.at(job.lease, job.folder, env)
    with cache.exclusively(job, entry):
        # Nothing else works here, so these were left by a git that was killed.
        for stale in [*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")]:
            stale.unlink()
        if not (folder / "info/attributes").exists():
            git("init", "--bare", "--template=")
            (folder / "info").mkdir(exist_ok=True)
            (folder / "info/attributes").write_text(RAW_ATTRIBUTES)
        try:
            with job.lease.off_the_clock():
                git(
                    "fetch",
                    "--prune",
                    "--",
                    source.url,
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                )
        except GitFailed as error:
            login = (
                "your git login" if job.config.local else "your team's credential; no redirect is followed"
            )
            raise Unavailable(f"Cannot fetch {source.url}. Check the address and {login}. {error}") from None
        yield Mirror(git, source.url, job.folder, job.run.host)
