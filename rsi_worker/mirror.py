"""A worker's copy of a remote repository."""

import posixpath
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rsi_core import projects
from rsi_core.errors import EmptyRepository, Refused, Unavailable, UsageError
from rsi_core.folder import read_surface
from rsi_core.layout import HostName
from rsi_core.requests import Remote
from rsi_core.surface import Change, Surface
from rsi_worker import cache, git_login
from rsi_worker.git import IDENTITY, RAW_ATTRIBUTES, Git, GitFailed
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

    def ever_held(self, change: Change, since: str, branch: str) -> bool:
        """Whether a commit on `branch` made the change, even if a later one has edited it."""
        old, new = (set(file.text.split("\n")) if file else set() for file in (change.before, change.after))
        line = max(sorted((new - old) or (old - new)), key=len, default="")[:1000]
        span = f"{since}..{self.head(branch)}"
        return bool(line and self.git("log", "-1", "--format=%H", f"-S{line}", span, "--", change.real))

    def push(self, changes: Sequence[Change], parent: str, branch: str, message: str, when: datetime) -> None:
        """Push one commit, never by force. A repeat finds it there, and makes no second one."""
        index = {"GIT_INDEX_FILE": str(self.scratch / "push.index")}
        entries = []
        for change in changes:
            mode, blob = "0", "0" * len(parent)
            if file := change.after:
                mode = "100755" if file.executable else "100644"
                blob = self.git.line("hash-object", "-w", "--no-filters", "--stdin", stdin=file.data)
            entries.append(f"{mode} {blob}\t{posixpath.normpath(change.real)}\0")
        self.git("read-tree", parent, env=index)
        self.git("update-index", "-z", "--index-info", stdin="".join(entries).encode(), env=index)
        tree = self.git.line("write-tree", env=index)
        if (there := self.branches().get(branch)) and tree in self.git.line(
            "log", "--format=%T", f"{parent}..{there}"
        ):
            return
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(when.timestamp())} +0000")
        env = dates | ({} if self._has_identity() else IDENTITY)
        commit = self.git.line(
            "commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message.encode(), env=env
        )
        self.git("push", "--", self.url, f"{commit}:refs/heads/{branch}")

    def _has_identity(self) -> bool:
        with suppress(GitFailed):
            return bool(self.git("config", "user.email") and self.git("config", "user.name"))
        return False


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
