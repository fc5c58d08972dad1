"""A repository that a worker has fetched, and what its submodules and its LFS settings may make the worker reach."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsi_core import trust
from rsi_core.errors import Forbidden, RsiError
from rsi_core.text import one_line
from rsi_git import access, submodules
from rsi_git.access import Access
from rsi_git.repository import Submodule, settings
from rsi_worker import git_login
from rsi_worker.git import Git
from rsi_worker.job import Job


@dataclass(frozen=True)
class RemoteRepository:
    job: Job
    # The run's own address, and the cache entry that holds its mirror and those of its submodules.
    top: str
    entry: Path
    access: Access
    folder: Path

    @classmethod
    def of_run(cls, job: Job, url: str, entry: Path) -> "RemoteRepository":
        return cls(job, url, entry, Access(url, login=True, own_host=True), entry / "git")

    @cached_property
    def git(self) -> Git:
        return self._git(self.access, {})

    def prepare(self) -> bool:
        """Whether the mirror has been made. Nothing else works in it, so a lock is from a git that was killed."""
        for stale in [*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")]:
            stale.unlink()
        self.folder.mkdir(parents=True, exist_ok=True)
        return (self.folder / "objects/pack").exists()

    def submodule(self, module: Submodule) -> "RemoteRepository | None":
        if module.optional:
            return None
        url, allowed = submodules.absolute(module.url, self.access.url), None
        try:
            allowed = self._decide(url)
            # What was fetched with a login must not serve a run that gets none.
            name = hashlib.sha256(repr(allowed).encode()).hexdigest()[:24]
            found = RemoteRepository(self.job, self.top, self.entry, allowed, self.entry / "modules" / name)
            if not found.prepare():
                submodules.create(found.git, module.commit)
            with self.job.lease.off_the_clock():
                submodules.fetch(found.git, allowed.url, module.commit)
        except RsiError as error:
            said = f"Cannot fetch the submodule {module.path} from {one_line(url, 200)}. {error}"
            if allowed and not allowed.login and trust.REMEDY not in said:
                said += f"\nA stranger's submodule gets no login and no redirect. {trust.REMEDY}"
            remedy = "If no task needs the submodule, give it `update = none` in .gitmodules."
            raise RsiError.from_code(error.code, self.job.masked(f"{said} {remedy}")) from None
        return found

    def lfs(self, url: str | None) -> Git:
        try:
            allowed = self._decide(url) if url else self.access
            # Git LFS goes wherever its server sends it, so the user or an admin must have named that host.
            if self.job.config.local and self.job.stranger and not allowed.own_host:
                raise Forbidden(f"It lies on another host than the repository. {trust.REMEDY}")
            server = allowed.url if url else access.lfs_server(allowed.url)
            # These outrank whatever else `.lfsconfig` names.
            return self._git(allowed, {"lfs.url": server, "remote.origin.url": self.access.url})
        except RsiError as error:
            said = f"Cannot use the Git LFS server at {one_line(url or self.access.url, 200)}. {error}"
            raise RsiError.from_code(error.code, self.job.masked(said)) from None

    def check_filter(self, name: str, path: str) -> None:
        if self.job.stranger:
            raise Forbidden(
                f'The repository wants your git filter "{name}" to run on {path}, and a filter may hold keys. '
                f"{trust.REMEDY}"
            )

    def _decide(self, url: str) -> Access:
        folders = access.is_folder(url) and settings(self.git).get("protocol.file.allow") == "always"
        return access.decide(
            url, self.access.url, self.top, stranger=self.job.stranger, folders_allowed=folders
        )

    def _git(self, allowed: Access, values: Mapping[str, str]) -> Git:
        place = {"GIT_DIR": str(self.folder), "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        return Git.at(
            self.job.lease, self.job.folder, git_login.environment(self.job, allowed, values) | place
        )
