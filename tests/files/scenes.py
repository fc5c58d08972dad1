"""Repositories made with plain git, and the ways in which the CLI and a worker turn them into files."""

import io
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Run, Team
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.repositories import snapshot
from rsi_core.runs.kinds.probe import ProbeRun
from rsi_core.wire.requests import Remote
from rsi_worker.config import WorkerConfig
from rsi_worker.repositories import mirror
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease

SKILL = "---\nname: lore\ndescription: What the project knows.\n---\nRead me.\n"
LFS = "*.bin filter=lfs diff=lfs merge=lfs -text"


def contents(folder):
    """Each link's target, and each file's bytes and executable bit."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for path in folder.rglob("*")
        if ".git" not in path.relative_to(folder).parts and (path.is_symlink() or path.is_file())
    }


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)


def files_of(folder):
    return Files(Project(folder, folder, in_git=True))


class World:
    def __init__(self, top):
        self.top, self.notes = top, []

    def git(self, folder, *args, **env):
        argv = ["git", "-c", "protocol.file.allow=always", "-c", "init.defaultBranch=main", *map(str, args)]
        done = subprocess.run(argv, cwd=folder, env=os.environ | env, capture_output=True, check=False)
        assert done.returncode == 0, done
        return done.stdout.decode().strip()

    def new(self):
        return Path(tempfile.mkdtemp(dir=self.top))

    def repository(self, name, files):
        """A working tree, whose `origin` is served/NAME.git."""
        folder, bare = self.new(), self.top / f"served/{name}.git"
        self.git(self.top, "init", "--bare", bare)
        self.git(bare, "config", "uploadpack.allowFilter", "true")
        self.git(folder, "init")
        self.git(folder, "remote", "add", "origin", bare.as_uri())
        self.commit(folder, files)
        return folder

    def commit(self, folder, files=None):
        write(folder, files or {})
        self.git(folder, "add", "--all")
        self.git(folder, "commit", "--allow-empty", "--message=Change")
        self.git(folder, "push", "origin", "HEAD:main")
        return self.git(folder, "rev-parse", "HEAD")

    def link(self, folder, path, url, commit, **more):
        """Commit a submodule that is not checked out."""
        for key, value in {"path": path, "url": url, **more}.items():
            self.git(folder, "config", "--file=.gitmodules", f"submodule.{path}.{key}", value)
        self.git(folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        (folder / path).mkdir(parents=True, exist_ok=True)
        return self.commit(folder)

    def url(self, name):
        return (self.top / f"served/{name}.git").as_uri()

    def clone(self, name, *options, **env):
        self.git(self.top, "clone", *options, self.url(name), folder := self.new(), **env)
        return folder

    def by_checkout(self, folder, commit=None):
        files = files_of(folder)
        tree = files.commit(commit) if commit else files.working_tree
        with files.written(tree, paths := tree.files()) as (written, notes):
            self.notes = tree.left_out() + notes
            return self._travelled(written, paths)

    def by_url(self, url, commit="main", **how):
        with self.mirror(url, **how) as remote:
            export = remote.export(remote.resolve(commit)[0])
        self.notes = export.notes
        return self._travelled(export.folder, export.paths)

    @contextmanager
    def mirror(self, url, trusted=True, git_hosts=None):
        """On the local cluster, or with `git_hosts` on a shared one. Fetching needs no database."""
        source = Remote(url=url.removeprefix("file://"), ref=None, trusted=trusted)
        submission = ProbeRun(task="look", project="p", origin="p", source=source)
        team = Team(name="shop", git_hosts=git_hosts or [], trusted_repos=[])
        run = Run(team_id=1, host="pi", submitted=submission.model_dump(mode="json"))
        config = WorkerConfig.model_construct(
            worker_dir=self.top / "worker",
            handoff_dir=None if git_hosts else self.top,
            secrets_dir=self.top / "secrets",
        )
        job = Job(Claim(0, team, run, None), config, None, Lease(None, 0, 600, time.monotonic()), self.new())
        job.results = {}
        with job.cleanup, mirror.fetched(job) as remote:
            yield remote

    def _travelled(self, folder, paths):
        snapshot.pack(folder, paths, archive := io.BytesIO())
        snapshot.unpack(io.BytesIO(archive.getvalue()), copy := self.new())
        return contents(copy)
