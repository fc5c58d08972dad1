"""A worker's part, played by the test. The ledger tier calls the ledger's functions for steps only from here."""

import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy.orm.attributes import set_committed_value

from rsi_api.ledger.control import workers
from rsi_api.ledger.money import spend
from rsi_api.ledger.runs import attempts, claims
from rsi_core.metering.allowance import CallBounds
from rsi_core.runs.steps import QUEUES, Probed
from rsi_core.trajectory import Usage
from rsi_worker.config import WorkerConfig
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.execution import execute
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease
from tests.support.ledger import NO_REDIS
from tests.support.users import eventually

LEASE = timedelta(minutes=5)
PROBED = Probed(status="unverified", turns=1, seconds=1, tool_calls=0, tool_errors=0, rework=0)
CENT = CallBounds(input_tokens=1, input_usd=0.01, usd_per_output=0, wanted=1, ample=1, least=1)


class Worker:
    """It has the workers' database role. The ledger is told of `slots`, but only the test keeps to them."""

    def __init__(self, ledger, name="main", slots=3, queues=QUEUES, connections=None):
        self.ledger, self.database, self.queues = ledger, ledger.worker_database, queues
        self.profile = workers.Profile(
            name, f"{name}:1", dict.fromkeys(queues, slots), ["pi"], connections, sandbox=False
        )
        # The environment that steps work from. It has no agent until a test gives it one.
        self.shell = ledger.plain
        # Steps, by kind or name, that get the fake agent even in a real run, where a test needs only their outcome.
        self.faked = set()
        self.report()

    def report(self):
        with self.database.transaction() as session:
            workers.report(session, self.profile, leaving=False)

    def claim(self, *queues, lease=LEASE):
        """The step that a free slot would get now, or None."""
        while True:
            with suppress(claims.Overtaken), self.database.transaction() as session:
                return claims.claim(session, self.profile, queues or self.queues, lease)

    def claim_all(self, *queues):
        return list(iter(lambda: self.claim(*queues), None))

    def finish(self, claim, result):
        with self.database.transaction() as session:
            attempts.finish(session, claim.attempt_id, result, {}, [], 0)

    def fail(self, claim, error):
        with self.database.transaction() as session:
            attempts.fail(session, claim.attempt_id, error)

    def renew(self, claim, lease=LEASE):
        """Whether the step is still this worker's. A real worker kills the step's programs if it is not."""
        with suppress(attempts.LeaseLost), self.database.transaction() as session:
            return attempts.renew(session, claim.attempt_id, lease, 0)
        return False

    def pay(self, claim, cents=1, model="local/model"):
        """Book calls that cost a cent each. Stops early if a cap ends the run."""

        def reserve():
            with self.database.transaction() as session:
                return spend.reserve(session, claim, model, CENT)

        for _ in range(cents):
            if isinstance(granted := eventually(reserve, pause=0.02), spend.OverBudget):
                return
            with self.database.transaction() as session:
                spend.settle(session, granted.call_id, Usage(1, 1, usd=0.01))

    def run(self, claim):
        """Run the step's real body in this process, with no sandbox, and record how it ends."""
        self.report()
        if self.faked & {claim.step.kind, claim.step.name}:
            set_committed_value(claim.run, "fake", True)
        with (
            tempfile.TemporaryDirectory(dir=self.ledger.worker_dir) as folder,
            Lease(self.database, claim.attempt_id, LEASE.total_seconds(), time.monotonic()) as lease,
        ):
            config = WorkerConfig.model_construct(
                database_url=self.ledger.worker_url,
                redis_url=NO_REDIS,
                worker_dir=self.ledger.worker_dir,
                secrets_dir=self.ledger.secrets,
                sandbox=False,
            )
            job = Job(claim, config, self.database, lease, Path(folder, "attempt"))
            job.shell = Shell(self.shell)
            execute(job)

    def work(self, *queues, **results):
        """Take steps until none is ready. Each is run, unless `results` names its kind, as in `probe=PROBED`."""
        while claim := self.claim(*queues):
            if result := results.get(claim.step.kind):
                self.finish(claim, result)
            else:
                self.run(claim)

    @contextmanager
    def working(self):
        """Work and reconcile on another thread, for a command or a page that waits for its steps."""
        ended = threading.Event()

        def keep_working():
            while not ended.is_set():
                if not self.ledger.woken.wait(1):
                    self.ledger.reconciler.tick()
                self.ledger.woken.clear()
                self.work()

        with ThreadPoolExecutor(1) as pool:
            thread = pool.submit(keep_working)
            try:
                yield
            finally:
                ended.set()
                self.ledger.woken.set()
            thread.result()
