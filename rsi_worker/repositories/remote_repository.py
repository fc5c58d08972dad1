"""A fetched repository, and the rules for fetching its submodules and Git LFS objects."""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsi_core.errors import Forbidden, RsiError
from rsi_core.repositories import addresses
from rsi_core.text import advice, one_line
from rsi_git import access, submodules
from rsi_git.access import Access
from rsi_git.repository import Pointer, Submodule
from rsi_worker.repositories import anonymous, git_login, lfs_download
from rsi_worker.repositories.git import Git
from rsi_worker.runtime.job import Job


@dataclass(frozen=True)
class RemoteRepository:
    job: Job
    # The run's own address, and the cache entry that holds its mirror and those of its submodules.
    top: str
    entry: Path
    access: Access
    folder: Path

    @cached_property
    def git(self) -> Git:
        job, allowed = self.job, self.access
        return self._git(
            git_login.environment(job, allowed, {}) if allowed.login else git_login.offline(job, {})
        )

    def prepare(self) -> bool:
        """Say whether the mirror exists, and remove its locks: no git runs in it now, so they are stale."""
        for stale in [*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")]:
            stale.unlink()
        self.folder.mkdir(parents=True, exist_ok=True)
        return (self.folder / "objects/pack").exists()

    def submodule(self, module: Submodule) -> "RemoteRepository | None":
        if module.optional:
            return None
        url = submodules.absolute(module.url, self.access.url)
        try:
            allowed = self._decide(url)
            # What was fetched with a login must not serve a run that gets none.
            name = hashlib.sha256(repr(allowed).encode()).hexdigest()[:24]
            found = RemoteRepository(self.job, self.top, self.entry, allowed, self.entry / "modules" / name)
            with self.job.lease.off_the_clock():
                found._fetch(module.commit)
        except RsiError as error:
            said = f"Cannot fetch the submodule {module.path} from {one_line(url, 200)}. {error}"
            remedy = "If no task needs the submodule, give it `update = none` in .gitmodules."
            raise RsiError.from_code(error.code, self.job.masked(f"{said}\n{remedy}")) from None
        return found

    def lfs(self, url: str | None, pointers: Collection[Pointer]) -> Git:
        job = self.job
        try:
            if not job.stranger:
                allowed = self._decide(url) if url else self.access
                server = allowed.url if url else access.lfs_server(allowed.url)
                return self._git(git_login.environment(job, allowed, self._lfs_at(server)))
            # Git LFS goes wherever its server sends it, with the logins that it finds. So it stays offline.
            if not url and access.is_folder(self.access.url):
                return self._git(git_login.offline(job, self._lfs_at(access.lfs_server(self.access.url))))
            server = self._decide(url).url if url else access.lfs_server(self._decide(self.access.url).url)
            store = self.folder / "anonymous-lfs"
            lfs_download.download(job, self.top, server, pointers, store / "objects")
            values = self._lfs_at(f"file://{os.devnull}") | {"lfs.storage": str(store)}
            return self._git(git_login.offline(job, values))
        except RsiError as error:
            said = f"Its server is that of {one_line(url or self.access.url, 200)}. {error}"
            raise RsiError.from_code(error.code, job.masked(said)) from None

    def check_filter(self, name: str, path: str) -> None:
        if self.job.stranger:
            raise Forbidden(
                f'The repository wants your git filter "{name}" to run on {path}, and a filter may hold keys. '
                f"{advice.TRUST}"
            )

    def _fetch(self, commit: str) -> None:
        if not self.prepare():
            submodules.create(self.git, commit)
        if self.access.login:
            submodules.fetch(self.git, self.access.url, commit)
            return
        with anonymous.proxy(self.job, self.top) as proxy:
            submodules.fetch(self._git(git_login.anonymous(self.job, proxy)), self.access.url, commit)

    def _decide(self, url: str) -> Access:
        allowed = access.decide(url, self.access.url, self.top, stranger=self.job.stranger)
        if not self.job.config.local:
            addresses.allowed(allowed.url, self.job.claim.team.git_hosts)
        return allowed

    def _lfs_at(self, server: str) -> dict[str, str]:
        """These settings outrank whatever else `.lfsconfig` names."""
        return {"lfs.url": server, "remote.origin.url": self.access.url}

    def _git(self, env: Mapping[str, str]) -> Git:
        place = {"GIT_DIR": str(self.folder), "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        return Git.at(self.job.lease, self.job.folder, {**env, **place})
