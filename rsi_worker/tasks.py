"""A workspace for one task of a suite."""

import os
import tempfile
from pathlib import Path

from pathspec import GitIgnoreSpec

from rsi_core.digest import Verification
from rsi_core.steps import Verdict
from rsi_core.surface import Surface
from rsi_core.trials.suite import Patch
from rsi_worker import leftovers, processes
from rsi_worker.job import Job
from rsi_worker.processes import Capture
from rsi_worker.workspace import Work, Workspace

# $1 holds the new files, and the paths of all that change. It runs in the sandbox, as links may lie in wait.
_PUT = 'xargs -0 rm -rf -- <"$1/paths" && cp -RP "$1/files/." .'


class TaskWorkspace(Workspace):
    """The files from before the fix. The check's own are not even fetched until the agent is dead."""

    def __init__(self, job: Job, surface: Surface, name: str = "probe") -> None:
        self.packed = job.suite[job.step.task or 0]
        # An old commit may link its harness files otherwise than today's, so here they are plain files.
        base, plain = (each.model_copy(update={"links": {}}) for each in (job.base, surface))
        super().__init__(job, job.settings, base, plain, snapshot=self.packed.snapshot, name=name)

    def verify(self, work: Work) -> Verification:
        """What the agent did to protected files, or among the check's, is undone first."""
        checks = GitIgnoreSpec.from_lines(self.packed.task.check_files)
        among = [path for path in work.paths if checks.match_file(path.removeprefix(f"{self._subdir}/"))]
        if undone := sorted({*work.protected, *among}):
            self._restore(undone)
        return Verification(verdict=self.put(self.packed.check_files) or self.check())

    def check(self) -> Verdict:
        return self._verdict(self.packed.task.check)

    def put(self, patch: Patch | None) -> Verdict | None:
        """Returns a failure if what the workspace holds keeps the files from their places."""
        if patch is None:
            return None
        staged = Path(tempfile.mkdtemp(dir=self.box.root))
        (files := staged / "files").mkdir()
        self._job.unpack(patch.archive, files)
        written = [
            str(path.relative_to(files)) for path in files.rglob("*") if path.is_symlink() or path.is_file()
        ]
        (staged / "paths").write_bytes(
            b"".join(os.fsencode(path) + b"\0" for path in (*patch.removed, *written))
        )
        leftovers.disarm(self.box.work, self.box.root)
        argv, said = ["sh", "-c", _PUT, "sh", self.box.inside(staged)], Capture()
        program = self.box.program(argv, {"PATH": os.defpath}, cwd=self.box.work, reads=[staged])
        ended = processes.run(program, self._job.lease, self._job.timeout, said)
        if ended.exit_code == 0:
            return None
        return Verdict(
            command="putting the check's files in place",
            exit_code=ended.exit_code,
            output=self.tidy(said.text),
        )
