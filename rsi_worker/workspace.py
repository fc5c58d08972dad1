"""A private copy of the project for one attempt."""

import math
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_core import snapshot
from rsi_core.digest import FileStat, Verification
from rsi_core.errors import DiskFull, MissingProgram, SettingsError, SetupFailed
from rsi_core.folder import write_surface
from rsi_core.limits import MIB
from rsi_core.settings import Settings
from rsi_core.steps import Verdict
from rsi_core.surface import Surface
from rsi_core.text import one_line, storable, window
from rsi_worker import leftovers, processes, setup_secrets, team_secrets
from rsi_worker.box import Box
from rsi_worker.git import IDENTITY, RAW_ATTRIBUTES, Git, GitFailed
from rsi_worker.job import Job
from rsi_worker.processes import Capture, Program

SETUP_SECONDS = 1800
# How make and Python say that what they were to run is not there.
_MISSING = re.compile(
    r"^(g?make.*(Error 127|No rule to make target [^,]*Stop\.)|\S*python[\d.]*: No module named .*)$", re.M
)
_GIT_CONFIG = "[user]\n\tname = rsi\n\temail = rsi@localhost\n[gc]\n\tauto = 0\n"
_GENERATED = "node_modules/\n.venv/\n__pycache__/\n"


@dataclass(frozen=True)
class Work:
    """What the agent changed."""

    files: list[FileStat]
    diff: str
    protected: list[str]


class Workspace:
    """The snapshot with one surface, as a repository of one commit, after `setup`.

    The agent may do anything to its `.git`, so changes are measured by a second one that lies outside.
    """

    def __init__(self, job: Job, settings: Settings, surface: Surface) -> None:
        self._job, self._settings, self._subdir = job, settings, job.submission.source.subdir
        if settings.network and job.config.sandbox and not job.config.allow_network:
            raise SettingsError(
                'The project sets "network", which this worker does not allow. Have "setup" fetch what is needed, '
                "or ask an admin to start workers with RSI_ALLOW_NETWORK=1."
            )
        self.box = Box(job, "probe", self._subdir, settings.network)
        self._record = self.box.root / "git"
        self._git = Git(job.lease, self._recording)
        with job.lease.off_the_clock():
            self._unpack(surface)
            self._commit()
            self._untouched = self._set_up()
        self._ready_at = time.time()

    @property
    def _git_env(self) -> dict[str, str]:
        """A relative folder in a search path would let the project supply git, or its libraries."""
        searched = {
            name: os.pathsep.join(filter(os.path.isabs, value.split(os.pathsep)))
            for name, value in self._job.shell.toolchain.items()
            if name.endswith("PATH")
        }
        return self._job.shell.toolchain | searched | {"GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull}

    def _recording(self, argv: Sequence[str]) -> Program:
        """Git on what the agent has left, and so in the sandbox and without the settings in its home."""
        env = {
            "GIT_DIR": self.box.inside(self._record),
            "GIT_WORK_TREE": self.box.inside(self.box.work),
            "GIT_LITERAL_PATHSPECS": "1",
        }
        program = self.box.program(
            argv, self._git_env | IDENTITY | env, cwd=self.box.work, writes=[self._record]
        )
        # The work of an agent that was ended for its files must still be measured.
        limits = program.limits and replace(program.limits, disk=sys.maxsize, output=sys.maxsize)
        return replace(program, limits=limits)

    def _unpack(self, surface: Surface) -> None:
        job = self._job
        with tempfile.TemporaryFile(dir=job.folder) as archive:

            def download(session: Session) -> None:
                archive.seek(0)
                sha = job.artifacts.get("snapshot") or blobs.find(session, job.run, "snapshot")
                blobs.copy(session, job.run.team_id, str(sha), archive)

            job.ledger(download)
            archive.seek(0)
            snapshot.unpack(archive, self.box.work)
        self.box.cwd.mkdir(parents=True, exist_ok=True)
        write_surface(self.box.work, self._subdir, surface)

    def _commit(self) -> None:
        own = self.box.work / ".git"
        git = Git.at(self._job.lease, self.box.work, self._git_env)
        git("init", "--template=", "--initial-branch=main")
        (own / "info").mkdir()
        (own / "info/attributes").write_text(RAW_ATTRIBUTES)
        (own / "info/exclude").write_text(_GENERATED)
        with (own / "config").open("a") as config:
            config.write(_GIT_CONFIG)
        git("-c", "core.looseCompression=1", "add", "--all", "--force")
        git("commit", "--allow-empty", "--quiet", "--message=The project as it stands")
        shutil.copytree(own, self._record)

    def _set_up(self) -> str:
        """Run `setup`. Returns the tree that the agent's changes are measured against."""
        if not (command := self._settings.setup):
            return "HEAD"
        output, secrets = Capture(), team_secrets.for_setup(self._job, self._settings.setup_secrets)
        ended = processes.run(self.box.setup(command, secrets), self._job.lease, SETUP_SECONDS, output)
        if ended.exit_code != 0:
            self._job.save_text(f"{self._job.step.label or 'setup'}.setup-log", output.text)
            if "No space left on device" in output.text or "ENOSPC" in output.text:
                raise DiskFull(
                    "The worker's disk filled up during setup. Free some space, then resume the run."
                )
            raise SetupFailed(
                f"The setup command `{command}` failed: {ended.killed or f'exit {ended.exit_code}'}. It runs in "
                f'a fresh copy of the project, without ignored files. Fix "setup" in the settings.\n'
                f"{window(self._job.masked(output.text.strip()), 1500)}"
            )
        setup_secrets.sweep(self.box, self._job.lease, secrets.values())
        self._stage(large_since=math.inf)
        return self._git.line("write-tree")

    def _stage(self, large_since: float) -> None:
        try:
            with leftovers.recordable(self.box.work, self.box.root, large_since):
                self._git("-c", "core.looseCompression=1", "add", "--all", "--ignore-errors")
        except GitFailed as error:
            # It goes on past what it cannot add, such as a name like `.GIT`, and then exits 1.
            if error.git_exit_code != 1:
                raise

    def work(self) -> Work:
        self._stage(self._ready_at)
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
            protected=[
                path
                for _, _, path in stats
                if forbidden.match_file(path) or forbidden.match_file(path.removeprefix(f"{self._subdir}/"))
            ],
        )

    def verify(self, protected: Sequence[str]) -> Verification | None:
        """Run the verifier, and once more with the `protected` files put back if there are any."""
        if not (command := self._settings.verifier):
            return None
        verdict = self._verdict(command)
        if not protected:
            return Verification(verdict=verdict)
        paths = b"\0".join(map(os.fsencode, protected))
        restore = ["--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"]
        leftovers.disarm(self.box.work, self.box.root)
        self._git("restore", f"--source={self._untouched}", *restore, stdin=paths)
        return Verification(
            verdict=verdict, tampered=list(map(self._job.masked, protected)), restored=self._verdict(command)
        )

    def try_verifier(self) -> Verdict | None:
        """The verifier on the untouched files. That it fails is no error, but that it cannot run is."""
        if not (command := self._settings.verifier):
            return None
        verdict = self._verdict(command)
        missing = _MISSING.search(verdict.output)
        if verdict.exit_code in (126, 127) or (missing and not verdict.passed):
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
