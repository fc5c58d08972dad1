"""Measuring what programs change in a workspace.

They may do anything to its `.git`, so changes are measured by a second repository that lies outside.
"""

import math
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from rsi_core.harness.folder import write_files
from rsi_core.harness.surface import File
from rsi_core.text import window
from rsi_git.repository import joined
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.process.resources import stat_tree
from rsi_worker.repositories.git import IDENTITY, RAW_ATTRIBUTES, TIMEOUT_SECONDS, Git, GitFailed
from rsi_worker.runtime import scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import sanitizing

_CONFIG = (
    "[user]\n\tname = rsi\n\temail = rsi@localhost\n[gc]\n\tauto = 0\n[core]\n\tlogAllRefUpdates = false\n"
)
_GENERATED = "node_modules/\n.venv/\n__pycache__/\n"
# $1 holds the new files, the paths of all that change, and the folders that may be left empty.
# The agent's repository keeps its one commit.
_SWAP = """
set -e
xargs -0 rm -f -- <"$1/paths"
xargs -0 rmdir -- <"$1/folders" 2>/dev/null || :
cp -R "$1/files/." .
update() { git update-index --add --remove --replace -z --stdin <"$1/paths"; }
update "$1"
git write-tree
unset GIT_DIR GIT_WORK_TREE
update "$1"
git update-ref --no-deref refs/heads/main "$(git commit-tree -m "$2" "$(git write-tree)")"
"""
# `git add` goes on past what it cannot add, such as a name like `.GIT`, and then exits 1.
_BASELINE = "git -c core.looseCompression=1 add --all --ignore-errors; [ $? -le 1 ] && git write-tree"
# One pack is quicker to write and to copy than a file for each object, but git fills it in quadratic time.
_PACKED, _MAX_PACKED = ("-c", "core.bigFileThreshold=0", "-c", "core.fsync=none"), 50_000
_MESSAGE = "The project as it stands"


class Recorder:
    def __init__(self, job: Job, box: Box) -> None:
        self._job, self._box, self._folder = job, box, box.root / "git"
        self.git = Git(job.lease, self._program)

    def begin(self) -> None:
        """Make both repositories, before any program of the project's has run."""
        own = self._box.work / ".git"
        git = Git.at(self._job.lease, self._box.work, self._env)
        git("init", "--template=", "--initial-branch=main")
        (own / "info").mkdir()
        (own / "info/attributes").write_text(RAW_ATTRIBUTES)
        (own / "info/exclude").write_text(_GENERATED)
        with (own / "config").open("a") as config:
            config.write(_CONFIG)
        is_large = any(islice(stat_tree(self._box.work), _MAX_PACKED, None))
        git("-c", "core.compression=1", *(() if is_large else _PACKED), "add", "--all", "--force")
        git("commit", "--allow-empty", "--quiet", f"--message={_MESSAGE}")
        shutil.copytree(own, self._folder)

    def baseline(self) -> str:
        """Record the files as `setup` has left them. Returns the tree to measure against."""
        with sanitizing.recordable(self._box.work, self._box.root, math.inf):
            return self._script("What setup left could not be recorded", _BASELINE)

    def stage(self, large_since: float, also: Sequence[str] = ()) -> None:
        """The files that are `also` named are recorded although git ignores them."""
        with sanitizing.recordable(self._box.work, self._box.root, large_since):
            try:
                self.git("-c", "core.looseCompression=1", "add", "--all", "--ignore-errors")
            except GitFailed as error:
                # It goes on past what it cannot add, such as a name like `.GIT`, and then exits 1.
                if error.git_exit_code != 1:
                    raise
            if also:
                paths = joined(also)
                self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)

    def swap(self, files: dict[str, File | None]) -> str:
        """Write or delete files as if the first commit had them so. Returns the tree to measure against."""
        staged = self._box.root / "swap"
        (staged / "files").mkdir(parents=True)
        project = self._box.cwd.relative_to(self._box.work)
        above = {folder for path, file in files.items() if not file for folder in Path(path).parents}
        folders = sorted(above - {project, *project.parents}, reverse=True)
        (staged / "paths").write_bytes(joined(files))
        (staged / "folders").write_bytes(joined(map(str, folders)))
        write_files(staged / "files", {path: file for path, file in files.items() if file})
        args = [self._box.inside(staged), _MESSAGE]
        return self._script("The harness could not be put in place", _SWAP, args, [staged])

    def _script(self, failure: str, script: str, args: Sequence[str] = (), reads: Sequence[Path] = ()) -> str:
        """Several commands in one sandbox, which is slow to start. Returns what they print."""
        config = "'core.hooksPath=/dev/null' 'core.fsmonitor=false'"
        argv = ["sh", "-c", script, "sh", *args]
        program = self._program(argv, reads, GIT_CONFIG_PARAMETERS=config, LC_ALL="C")
        ended = processes.run(
            program, self._job.lease, TIMEOUT_SECONDS, out := Capture(), errors := Capture()
        )
        if ended.exit_code != 0:
            scratch.require_space(errors.text)
            raise GitFailed(f"{failure}: {ended.killed or window(errors.text, 1000)}", ended.exit_code)
        return out.text.strip()

    @property
    def _env(self) -> dict[str, str]:
        """A relative folder in a search path would let the project supply git, or its libraries."""
        searched = {
            name: os.pathsep.join(filter(os.path.isabs, value.split(os.pathsep)))
            for name, value in self._job.shell.toolchain.items()
            if name.endswith("PATH")
        }
        return self._job.shell.toolchain | searched | {"GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull}

    def _program(self, argv: Sequence[str], reads: Sequence[Path] = (), **more: str) -> Program:
        """Git reads the agent's files, so it runs in the sandbox and without the settings in the agent's home."""
        box = self._box
        place = {"GIT_DIR": box.inside(self._folder), "GIT_WORK_TREE": box.inside(box.work)}
        env = self._env | IDENTITY | place | {"GIT_LITERAL_PATHSPECS": "1"} | more
        program = box.program(argv, env, cwd=box.work, reads=reads, writes=[self._folder])
        # The work of an agent that passed the disk limit must still be measured.
        limits = program.limits and replace(program.limits, disk=sys.maxsize, output=sys.maxsize)
        return replace(program, limits=limits)
