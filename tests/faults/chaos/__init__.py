"""Many runs on a shared cluster whose services are killed and frozen, and an audit of what is left."""

import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from rsi_cli.demo.server import ModelServer
from tests.faults.chaos import audit, faults, load
from tests.faults.remotes import Remotes
from tests.support.scripts import running_commands
from tests.support.shared import Shared
from tests.support.users import eventually

LEASE_SECONDS = 10
# The next fault waits while more runs than this are unfinished, so that faults last as long as the work.
BACKLOG = 10


def run(folder, path, seed, count, longest_fault, say=lambda _line: None, **how):
    """Returns figures, and the rules that were broken. The seed fixes the runs and faults, but not their timing.

    `how` has options of `Shared`.
    """
    dice = random.Random(seed)
    kinds, planned = load.plan(dice, count), faults.plan(dice, count, longest_fault)
    with (
        ModelServer(running_commands("ls", "sleep 1")) as model,
        Remotes(folder / "remotes", path) as remotes,
        Shared(folder, path, model, RSI_LEASE_SECONDS=str(LEASE_SECONDS), **how) as shared,
    ):
        workers = [shared.worker(name, slots=3, PI_RSI_FAKE_SECONDS="0.3") for name in ("one", "two")]
        teams = [load.Team(shared, remotes) for _ in range(2)]
        for worker in workers:
            worker.ready()
        services = {"postgres": [shared.postgres], "redis": [shared.redis], "api": [shared.api]}
        services["worker"] = workers
        pool, jobs = ThreadPoolExecutor(len(kinds)), []

        def unfinished():
            return sum(not job.done() for job in jobs)

        def at_work():
            return not unfinished() or shared.sql("SELECT 1 FROM attempts WHERE ending IS NULL")

        for number, fault in enumerate(planned, 1):
            eventually(lambda: unfinished() <= BACKLOG, 600)
            for index in range(len(jobs), -(-number * len(kinds) // len(planned))):
                jobs.append(pool.submit(teams[index % 2].carry_out, kinds[index], f"project-{index}"))
            eventually(at_work)
            say(f"{number}/{len(planned)}: {fault}; {len(jobs) - unfinished()} of {len(kinds)} runs are done")
            fault.strike(services)
        pool.shutdown()

        broken = [f"a run was lost or stuck: {job.exception()!r}" for job in jobs if job.exception()]
        broken += audit.ledger(shared, kinds) + audit.spend(shared, model)
        for worker in workers:
            worker.send(signal.SIGTERM)
        broken += [f"a worker exited with {code}" for each in workers if (code := each.child.wait(90))]
        broken += audit.processes(shared)
        figures = {"runs": Counter(kinds), "faults": Counter(f"{f.action} {f.target}" for f in planned)}
        return figures | audit.figures(shared, model), broken
