"""Three-way merges, by git."""

import os

from rsi_core.harness.rebase import Merge
from rsi_worker.repositories.git import Git, GitFailed
from rsi_worker.runtime.job import Job


def merger(job: Job) -> Merge:
    env = job.shell.toolchain | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": os.devnull}
    git = Git.at(job.lease, job.folder, env)

    def merge(current: bytes, base: bytes, other: bytes) -> bytes | None:
        if b"\0" in current + base + other:
            return None
        versions = {"current": current, "base": base, "other": other}
        for name, data in versions.items():
            (job.folder / name).write_bytes(data)
        try:
            return git("merge-file", "--stdout", *versions)
        except GitFailed as error:
            # Its exit code is the number of conflicts, up to 127.
            if 0 < (error.git_exit_code or 0) < 128:
                return None
            raise

    return merge
