"""What a step works with during one attempt."""

import logging
import tempfile
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ParamSpec, TypeVar

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.database import Database, Transaction
from rsi_api.ledger.runs import steps, surfaces
from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Run
from rsi_core.errors import Unreachable
from rsi_core.harness import host_settings
from rsi_core.harness.surface import Surface
from rsi_core.repositories import snapshot
from rsi_core.repositories.pieces import Tree
from rsi_core.runs.results import Results
from rsi_core.runs.steps import AdoptionStep, Pinned, Step, TaskStep
from rsi_core.runs.submission import Submission
from rsi_core.settings import trust
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Settings
from rsi_core.text import storable
from rsi_core.text.masking import mask
from rsi_core.trajectory import Trajectory
from rsi_core.trials.suite import PACKED, Packed
from rsi_core.wire.requests import Checkout
from rsi_hosts.events import Events
from rsi_worker.config import WorkerConfig
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.lease import Interrupted, Lease

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass
class Job:
    claim: Claim
    config: WorkerConfig
    database: Database
    lease: Lease
    # Empty at the start, and deleted at the end.
    folder: Path
    # These reach the run together with the step's result.
    artifacts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Values that must be masked, besides the shell's own secrets.
    secrets: list[str] = field(default_factory=list)
    # Unwound when the attempt ends.
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def run(self) -> Run:
        return self.claim.run

    def reading(self, run: Run) -> "Job":
        """This attempt, with the files and results of another run of its team in place of its own."""
        return replace(self, claim=replace(self.claim, run=run), artifacts={})

    @cached_property
    def step(self) -> Step:
        return self.claim.step.spec

    @cached_property
    def gate(self) -> AdoptionStep:
        return self.step.expect(AdoptionStep)

    @cached_property
    def submission(self) -> Submission:
        return self.run.submission

    @cached_property
    def settings(self) -> Settings:
        return self.run.settings

    @cached_property
    def shell(self) -> Shell:
        shell = Shell.load(self.config, self.run.handoff)
        self.secrets += shell.secrets
        return shell

    @property
    def timeout(self) -> float:
        return self.settings.stage_timeout_ms / 1000

    def ledger(self, transaction: Transaction[P, T], *args: P.args, **options: P.kwargs) -> T:
        """Run a transaction, and retry while the database is away, so that paid work is not lost."""
        while True:
            try:
                with self.database.transaction() as session:
                    return transaction(session, *args, **options)
            except Unreachable as error:
                log.warning("attempt %s waits for the database: %s", self.claim.attempt_id, error)
                if self.lease.lost.wait(0.5):
                    raise Interrupted from error

    @cached_property
    def results(self) -> Results:
        return self.ledger(steps.so_far, self.run)[1]

    @property
    def pinned(self) -> Pinned:
        result = self.results["snapshot"]
        assert isinstance(result, Pinned)
        return result

    @cached_property
    def choice(self) -> ModelChoice:
        """The step that fetches a remote sets this itself, since it has pinned nothing yet."""
        source = self.submission.source
        return source.choice if isinstance(source, Checkout) else self.pinned.choice

    @cached_property
    def stranger(self) -> bool:
        """Whether the repository is a stranger's. The step that fetches it decides that for the whole run."""
        source = self.submission.source
        if isinstance(source, Checkout) or source.trusted:
            return False
        if isinstance(pinned := self.results.get("snapshot"), Pinned):
            return pinned.stranger
        return not trust.is_listed(source.url, self.claim.team.trusted_repos)

    @cached_property
    def base(self) -> Surface:
        return self.ledger(surfaces.base, self.run)

    def surface(self, label: str) -> Surface:
        return self.base.apply(self.ledger(surfaces.changes, self.run, label))

    @property
    def events(self) -> type[Events]:
        return rsi_hosts.events_of(self.run.host, self.run.fake)

    def trajectory(self, label: str) -> Trajectory:
        return self.events.parse(self.read(f"{label}.events"))

    def read(self, name: str) -> bytes:
        return self.ledger(blobs.read, self.run, name)

    def find(self, name: str) -> str | None:
        """The hash of one of the run's artifacts, if the run has it."""
        return self.ledger(blobs.find, self.run, name)

    @cached_property
    def suite(self) -> list[Packed]:
        return PACKED.validate_json(self.read("suite"))

    @property
    def packed(self) -> Packed:
        """The suite's task that the step is about."""
        return self.suite[self.step.expect(TaskStep).task]

    def unpack(self, sha: str, folder: Path, edits: snapshot.Edits | None = None) -> None:
        with tempfile.TemporaryFile(dir=self.folder) as archive:
            self.ledger(blobs.copy, self.run.team_id, sha, archive)
            archive.seek(0)
            snapshot.unpack(archive, folder, edits)

    def save(self, name: str, data: bytes) -> None:
        self.artifacts[name] = self.ledger(blobs.put_bytes, self.run.team_id, data)

    def save_in_pieces(self, name: str, data: bytes) -> None:
        """For a surface or a suite's list, which differs little from the last run's."""
        self._save_tree(name, Tree.of_bytes(data), harness=True)

    def save_files(self, name: str, root: Path, paths: Iterable[str], *, harness: bool = True) -> list[str]:
        """Save an archive of the files. Returns warnings. The storage quota does not refuse a harness's files."""
        with tempfile.TemporaryFile(dir=self.folder) as archive:
            warnings = snapshot.pack(root, paths, archive)
            self._save_tree(name, snapshot.tree_of(archive), harness=harness)
        return warnings

    def save_project_files(self, name: str, root: Path, paths: Collection[str]) -> list[str]:
        """For a temporary copy of a project. The secrets in any host's settings stay behind."""
        scrubbed = host_settings.scrub(root, paths, rsi_hosts.layouts())
        return self.save_files(name, root, scrubbed, harness=False)

    def _save_tree(self, name: str, tree: Tree, *, harness: bool) -> None:
        team_id = self.run.team_id
        self.artifacts[name] = tree.send(
            lambda prefixes: self.ledger(blobs.lacking, team_id, tree.root, prefixes, harness),
            lambda bundle: self.ledger(blobs.put_tree, team_id, tree.root, bundle, harness),
        )

    def save_text(self, name: str, text: str) -> None:
        self.save(name, self.masked(text).encode())

    def masked(self, text: str) -> str:
        return storable(mask(text, self.secrets))
