"""Giving what one run of `setup` made to every workspace that agrees in all that the run looked at.

Only the files on disk decide, so they may come from another commit or from a patch on the same one. A workspace gets
nothing of the first one but what `setup` wrote, and `setup` made that from files which both have.
"""

import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rsi_core import atomic
from rsi_core.errors import SetupFailed, Unavailable
from rsi_core.judging import own_version
from rsi_core.text import window
from rsi_git.repository import joined
from rsi_worker.process import processes
from rsi_worker.process.processes import BARE_PYTHON, Capture, Program
from rsi_worker.runtime import cache, scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox import tracer
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import sanitizing, setup_command
from rsi_worker.workspaces.contents import Entry
from rsi_worker.workspaces.setup_inputs import Inputs, Trace, Tree

# A `setup` that builds the project leaves a run for each commit, and only the newest are compared.
_MAX_COMPARED = 32
_RAN, _TAKEN = "ran", "taken"
# uv notes here the ctime of a project that it has built, which no other copy can have. `uv run` would build it again.
_BOUND_TO_COPY = "lib/python*/site-packages/*.dist-info/uv_cache.json"


@dataclass(frozen=True)
class _Run:
    inputs: Inputs
    fingerprint: str
    changed: list[str]
    # When it began, and when the files that it looked at had been modified.
    began: int
    times: dict[str, int]

    @classmethod
    def read(cls, file: Path) -> "_Run":
        fields = json.loads(file.read_bytes())
        return cls(**fields | {"inputs": Inputs(**fields["inputs"])})


class SharedSetup:
    """`key` holds all that a `setup` depends on besides the project's files."""

    def __init__(self, job: Job, box: Box, command: str, secrets: Mapping[str, str], key: object) -> None:
        self._job, self._box, self._command, self._secrets = job, box, command, secrets
        # The key names the records' fields, so those that another release wrote differently are not read.
        self._key = (*_Run.__annotations__, *Inputs.__annotations__, key)
        self._index = cache.entry(job, "setups", self._key)
        self._tree = Tree(box.work, "/".join(box.cwd.relative_to(box.work).parts), command)

    def provide(self) -> Inputs | None:
        """Leave the box as `setup` would. If an earlier run was reused, returns what that depended on.

        Steps that are likely to have the same inputs wait for one of them.
        """
        waited = []
        while not (reused := self._reuse(runs := self._runs())):
            # What the first run looked at is the best guess at what this one will.
            guess = self._tree.fingerprint(runs[0].inputs) if runs else None
            if guess in waited:
                # The step that had the turn left nothing of use, so the others do not wait for each other.
                self._run()
                return None
            waited.append(guess)
            turn = cache.entry(self._job, "setup-turn", self._key, guess)
            with cache.exclusively(self._job, turn):
                if not (tried := turn / "tried").exists():
                    try:
                        self._run()
                    except SetupFailed:
                        tried.touch()
                        raise
                    tried.touch()
                    return None
        return reused

    def _runs(self) -> list[_Run]:
        """The first, and the newest."""
        files = sorted(self._index.glob("*.json"))
        return list(map(_Run.read, files[:1] + files[1:][-_MAX_COMPARED:]))

    def _outputs(self, run: _Run) -> Path:
        """An entry of their own, so that the cache can drop each run's files by themselves."""
        return cache.entry(self._job, "setup", self._key, run.fingerprint, run.began)

    def _reuse(self, runs: Sequence[_Run]) -> Inputs | None:
        for run in runs:
            fits = self._tree.fingerprint(run.inputs) == run.fingerprint
            if fits and ((outputs := self._outputs(run)) / "ready").exists():
                self._take(run, outputs)
                self._count(_TAKEN)
                return run.inputs
        return None

    def _take(self, run: _Run, outputs: Path) -> None:
        box = self._box
        # Build tools compare times, and must find the project older than what `setup` made.
        self._tree.backdate(run.times, run.began)
        for place in (box.home, *(box.work / path for path in run.changed)):
            if place.is_dir() and not place.is_symlink():
                scratch.remove(place)
            place.unlink(missing_ok=True)
        self._link(outputs, ["work", "home"], box.root)
        installed = box.cwd / own_version.INSTALLED_LOCK
        # A link that `setup` made must not lead the worker to a file of its own.
        is_plain = os.path.realpath(installed) == str(box.cwd.resolve() / own_version.INSTALLED_LOCK)
        if run.inputs.any_version and is_plain and installed.is_file():
            text = own_version.put_back(installed.read_bytes(), (box.cwd / own_version.MANIFEST).read_bytes())
            # The file is shared with other workspaces.
            installed.unlink()
            installed.write_bytes(text)

    def _count(self, event: str) -> None:
        with open(self._index / event, "ab") as tally:
            tally.write(b".")

    def _counted(self, event: str) -> int:
        return tally.stat().st_size if (tally := self._index / event).exists() else 0

    def _run(self) -> None:
        """Tracing slows a build down severalfold, so the more runs go unshared, the fewer are traced."""
        unshared = max(0, self._counted(_RAN) - self._counted(_TAKEN))
        if unshared.bit_count() <= 1:
            self._trace()
        else:
            setup_command.run(self._job, self._box, self._command, self._secrets)
        self._count(_RAN)

    def _trace(self) -> None:
        job, box, began = self._job, self._box, time.time_ns()
        (folder := box.root / "trace").mkdir()
        script, report = shutil.copy(tracer.__file__, folder), folder / "report"
        places = [box.inside(Path(script)), box.inside(report), box.inside(box.work), str(box.checkout or "")]
        setup_command.run(job, box, self._command, self._secrets, [*BARE_PYTHON, *places], [folder])
        # The report is missing if the tracer may have missed something.
        with suppress(OSError, ValueError, TypeError, Unavailable):
            self._keep(Trace(**json.loads(Entry(str(report), False).data)), began)

    def _keep(self, trace: Trace, began: int) -> None:
        box, tree = self._box, self._tree
        sanitizing.sanitize(box.work, box.root)
        inputs = tree.inputs(trace, changed := tree.changes())
        places = [*box.home.iterdir(), *(box.work / path for path in changed)]
        if any(any(place.glob(_BOUND_TO_COPY)) for place in places):
            return
        run = _Run(inputs, tree.fingerprint(inputs), changed, began, tree.times(inputs.entries))
        ((outputs := self._outputs(run)) / "work").mkdir()
        made = [f"work/{path}" for path in changed if os.path.lexists(box.work / path)]
        try:
            self._link(box.root, [*made, "home"], outputs)
            (outputs / "ready").touch()
        finally:
            cache.mark_changed(self._job, outputs)
        atomic.write(self._index / f"{began}-{run.fingerprint}.json", json.dumps(asdict(run)))
        cache.mark_changed(self._job, self._index)

    def _link(self, source: Path, paths: Sequence[str], target: Path) -> None:
        """Hard links are safe, since programs write only to a copy of a prepared workspace or an overlay on it."""
        argv = ["xargs", "-0", "cp", "-al", "--parents", "-t", str(target), "--"]
        program = Program(argv, {"PATH": os.defpath, "LC_ALL": "C"}, source, joined(paths))
        ended = processes.run(program, self._job.lease, setup_command.SETUP_SECONDS, said := Capture())
        scratch.require_space(said.text)
        if ended.exit_code != 0:
            raise Unavailable(
                f"What setup made could not be linked: {ended.killed or window(said.text, 500)}"
            )
