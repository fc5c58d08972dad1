"""A private copy of the project for one attempt."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.evidence.digest import FileStat, Verification
from rsi_core.harness.surface import Surface
from rsi_core.judging import plan
from rsi_core.judging.judge import Judge, Rules
from rsi_core.limits import MIB
from rsi_core.planting.patch import Planted
from rsi_core.runs import tryouts
from rsi_core.runs.steps import Verdict
from rsi_core.settings.schema import Settings
from rsi_core.text import advice, one_line, storable
from rsi_core.wire.views import TryoutView
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Ended
from rsi_worker.runtime import scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import checking, contents, sanitizing
from rsi_worker.workspaces.checking import Backup, Hidden
from rsi_worker.workspaces.contents import Contents
from rsi_worker.workspaces.preparing import prepare
from rsi_worker.workspaces.recorder import Recorder

# How make and Python say that what they were to run is not there.
_MISSING = re.compile(
    r"^(g?make.*(Error 127|No rule to make target [^,]*Stop\.)|\S*python[\d.]*: No module named .*)$", re.M
)
_MAX_NAMED = 20


def cannot_run(verdict: Verdict) -> bool:
    return verdict.exit_code in (126, 127) or (
        verdict.exit_code != 0 and bool(_MISSING.search(verdict.output))
    )


def _lines(count: str) -> int:
    """Git gives a dash for a binary file."""
    return 0 if count == "-" else int(count)


@dataclass(frozen=True)
class Work:
    """What the agent changed."""

    files: list[FileStat]
    diff: str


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
        fault: Planted | None = None,
        name: str = "probe",
    ) -> None:
        """Without a `snapshot`, it is the run's own. A step's further workspaces each need a `name`."""
        self._job, self._settings, self._subdir = job, settings, job.submission.source.subdir
        if settings.network and job.config.sandbox and not job.config.allow_network:
            raise SettingsError(
                'The project sets "network", which this worker does not allow. Have "setup" fetch what is needed, '
                f"or {advice.ALLOW_NETWORK}"
            )
        self.box = Box(job, name, self._subdir, settings.network)
        self._recorder = Recorder(job, self.box)
        self._git, self._made_of = self._recorder.git, (base, surface or base, snapshot, fault)
        with job.lease.off_the_clock():
            prepared = prepare(job, settings, self.box, *self._made_of)
        self._untouched, self.setup_saw_fault = prepared.tree, prepared.setup_saw_fault
        self._start = self._left = Contents()
        self._backup: Backup | None = None
        self._ready_at = time.time()

    @property
    def rules(self) -> Rules | None:
        verifier = self._settings.verifier
        return Rules.of(verifier, self._settings, self._subdir) if verifier else None

    @property
    def _hidden(self) -> Hidden:
        return Hidden()

    def begin(self) -> None:
        """Note the files as they are, before any work is done on them."""
        with self._job.lease.off_the_clock():
            self._start = checking.scan_start(self.box.work, self.box.below)
            self._backup = Backup(self._job, self.box) if self.rules and not self.box.sandboxed else None

    def work(self) -> Work:
        sanitizing.sanitize(self.box.work, self.box.root)
        self._remove_hosts_scratch()
        start, self._left = self._start, contents.scan(self.box.work, self.box.below)
        if not (changed := start.changes_to(self._left)):
            return Work([], "")
        concealed = plan.concealed(start.files, self._left.files, changed, self._subdir)
        self._recorder.stage(self._ready_at, also=concealed)
        diff = ["--cached", "--no-renames", "--no-ext-diff", "--no-textconv", self._untouched]
        stats = (record.split("\t", 2) for record in self._git.records("diff", "--numstat", *diff))
        files = [
            FileStat(path=self._job.masked(path), added=_lines(added), removed=_lines(removed))
            for added, removed, path in stats
        ]
        text = self._git("diff", *diff, keep=2 * MIB) if files else b""
        return Work(files, storable(text.decode(errors="replace")))

    def _remove_hosts_scratch(self) -> None:
        top = self.box.work.resolve()
        for name in self._made_of[0].layout.scratch:
            # The agent could have made any part of the path a link.
            if os.path.realpath(folder := top / name) != str(folder) or not folder.is_dir():
                continue
            for entry in list(folder.iterdir()):
                is_new = f"{name}/{entry.name}" not in self._start.folders
                if is_new and entry.is_dir() and not entry.is_symlink():
                    scratch.remove(entry)

    def verify(self) -> Verification | None:
        """Check what `work` found."""
        if (rules := self.rules) is None:
            return None
        in_home = checking.home_settings_changed(self.box, self._ready_at)
        if self._backup:
            self._left = contents.scan(self._backup.set_aside())
        found = self._check(rules, self._left, spare=self.box.root)
        return found.model_copy(update={"tampered": [*found.tampered, *in_home]})

    def _check(self, rules: Rules, left: Contents, spare: Path | None = None) -> Verification:
        with self._job.lease.off_the_clock():
            box = self._fresh(self._hidden)
            decided = checking.carry_over(rules, box.work, box.below, self._start, left, self._hidden, spare)
        verdict = self._verdict(rules.command, box)
        if box is not self.box:
            scratch.remove(box.root)
        return Verification(
            verdict=verdict,
            tampered=list(map(self._job.masked, sorted(decided.tampered)[:_MAX_NAMED])),
            undone=list(map(self._job.masked, sorted(decided.undone - decided.tampered)[:_MAX_NAMED])),
        )

    def _fresh(self, hidden: Hidden) -> Box:
        if self._backup and not hidden.dependencies:
            self._backup.restore()
            return self.box
        box = Box(self._job, "check", self._subdir, self._settings.network)
        prepare(self._job, self._settings, box, *self._made_of, tuple(hidden.dependencies.items()))
        return box

    def judging_scripts(self) -> list[str]:
        files = contents.scan(self.box.work, self.box.below).files
        return Judge(self.rules, files).scripts if self.rules else []

    def run_verifier(self) -> Verdict | None:
        """The verifier on the untouched files."""
        return self._verdict(self._settings.verifier, self.box) if self._settings.verifier else None

    def try_verifier(self) -> Verdict | None:
        """Like `run_verifier`, but raises if the verifier cannot run at all."""
        verdict = self.run_verifier()
        if verdict and cannot_run(verdict):
            said = one_line(verdict.output.strip()[-400:], 400)
            raise MissingProgram(
                f"The verifier `{verdict.command}` cannot run: {said}\n"
                "Probes work in a fresh copy of the project, without ignored files. "
                'Install the program, have "setup" install it, or change "verifier" in the settings.'
            )
        return verdict

    def try_out(self, submodules: Sequence[str]) -> TryoutView:
        """Whether the verifier could judge an agent's work."""
        if (verdict := self.run_verifier()) is None:
            return TryoutView(ending="passed", detail="the setup succeeds")
        if cannot_run(verdict):
            return TryoutView(
                ending="unusable", detail=f"it cannot run: {tryouts.last_words(verdict.output)}"
            )
        return tryouts.judge(verdict, submodules)

    def _verdict(self, command: str, box: Box) -> Verdict:
        ended = self._run_check(command, box, output := Capture())
        text = output.text + (f"\n[{ended.killed}]" if ended.killed else "")
        return Verdict(
            command=command,
            exit_code=ended.exit_code,
            output=self.tidy(text.replace(f"{box.inside(box.work)}/", "")),
        )

    def _run_check(self, command: str, box: Box, output: Capture) -> Ended:
        timeout = self._settings.stage_timeout_ms / 1000
        return processes.run(box.program(["sh", "-c", command]), self._job.lease, timeout, output)

    def tidy(self, text: str) -> str:
        """Output without secrets, and without this attempt's folder, which means nothing to a reader."""
        return self._job.masked(text.replace(f"{self.box.inside(self.box.work)}/", ""))
