"""A private copy of the project for one attempt."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from rsi_core.digest import FileStat, Verification
from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.limits import MIB
from rsi_core.settings import Settings
from rsi_core.steps import Verdict
from rsi_core.surface import Surface
from rsi_core.text import one_line, storable
from rsi_worker import leftovers, processes
from rsi_worker.box import Box
from rsi_worker.job import Job
from rsi_worker.preparing import prepare
from rsi_worker.processes import Capture
from rsi_worker.recorder import Recorder

# How make and Python say that what they were to run is not there.
_MISSING = re.compile(
    r"^(g?make.*(Error 127|No rule to make target [^,]*Stop\.)|\S*python[\d.]*: No module named .*)$", re.M
)


def cannot_run(verdict: Verdict) -> bool:
    return verdict.exit_code in (126, 127) or (not verdict.passed and bool(_MISSING.search(verdict.output)))


@dataclass(frozen=True)
class Work:
    """What the agent changed."""

    files: list[FileStat]
    diff: str
    # As they are on disk, unlike those in `files`.
    paths: list[str]
    protected: list[str]


class Workspace:
    """The snapshot with one surface, as a repository of one commit, after `setup`."""

    def __init__(
        self,
        job: Job,
        settings: Settings,
        base: Surface,
        surface: Surface | None = None,
        *,
        snapshot: str | None = None,
        name: str = "probe",
    ) -> None:
        """Without a `snapshot`, it is the run's own."""
        self._job, self._settings, self._subdir = job, settings, job.submission.source.subdir
        if settings.network and job.config.sandbox and not job.config.allow_network:
            raise SettingsError(
                'The project sets "network", which this worker does not allow. Have "setup" fetch what is needed, '
                "or ask an admin to start workers with RSI_ALLOW_NETWORK=1."
            )
        self.box = Box(job, name, self._subdir, settings.network)
        self._recorder = Recorder(job, self.box)
        self._git = self._recorder.git
        with job.lease.off_the_clock():
            self._untouched = prepare(job, settings, self.box, base, surface or base, snapshot)
        self._ready_at = time.time()

    def work(self) -> Work:
        self._recorder.stage(self._ready_at)
        diff = ["--cached", "--no-renames", "--no-ext-diff", "--no-textconv", self._untouched]
        stats = [record.split("\t", 2) for record in self._git.records("diff", "--numstat", *diff)]
        forbidden = self._settings.forbidden
        return Work(
            files=[
                FileStat(
                    path=self._job.masked(path),
                    added=int(added.strip("-") or 0),
                    removed=int(removed.strip("-") or 0),
                )
                for added, removed, path in stats
            ],
            diff=storable(self._git("diff", *diff, keep=2 * MIB).decode(errors="replace")) if stats else "",
            paths=[path for _, _, path in stats],
            protected=[
                path
                for _, _, path in stats
                if forbidden.match_file(path) or forbidden.match_file(path.removeprefix(f"{self._subdir}/"))
            ],
        )

    def verify(self, work: Work) -> Verification | None:
        """Run the verifier, and once more with the protected files put back if the agent changed any."""
        if not (command := self._settings.verifier):
            return None
        verdict = self._verdict(command)
        if not work.protected:
            return Verification(verdict=verdict)
        self._restore(work.protected)
        tampered = list(map(self._job.masked, work.protected))
        return Verification(verdict=verdict, tampered=tampered, restored=self._verdict(command))

    def _restore(self, paths: Sequence[str]) -> None:
        restore = ["--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"]
        leftovers.disarm(self.box.work, self.box.root)
        self._git(
            "restore", f"--source={self._untouched}", *restore, stdin=b"\0".join(map(os.fsencode, paths))
        )

    def try_verifier(self) -> Verdict | None:
        """The verifier on the untouched files. That it fails is no error, but that it cannot run is."""
        if not (command := self._settings.verifier):
            return None
        verdict = self._verdict(command)
        if cannot_run(verdict):
            said = one_line(verdict.output.strip()[-400:], 400)
            raise MissingProgram(
                f"The verifier `{command}` cannot run: {said}\nProbes work in a fresh copy of the project, without "
                'ignored files. Install the program, have "setup" install it, or change "verifier" in the settings.'
            )
        return verdict

    def _verdict(self, command: str) -> Verdict:
        output, timeout = Capture(), self._settings.stage_timeout_ms / 1000
        ended = processes.run(self.box.program(["sh", "-c", command]), self._job.lease, timeout, output)
        text = output.text + (f"\n[{ended.killed}]" if ended.killed else "")
        return Verdict(command=command, exit_code=ended.exit_code, output=self.tidy(text))

    def tidy(self, text: str) -> str:
        """Output without secrets, and without this attempt's folder, which means nothing to a reader."""
        return self._job.masked(text.replace(f"{self.box.inside(self.box.work)}/", ""))
