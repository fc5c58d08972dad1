"""Look whether a pushed adoption's content has reached its target branch."""

from rsi_api.ledger import attempts
from rsi_core import rebase
from rsi_core.errors import Conflict
from rsi_core.steps import Tracked
from rsi_worker import mirror
from rsi_worker.job import Job
from rsi_worker.merge import merger
from rsi_worker.steps.review import adopted


def run(job: Job) -> Tracked:
    with mirror.fetched(job) as remote:
        current = remote.surface(remote.head(str(job.pinned.branch)))
    try:
        live = not rebase.redo(adopted(job).changes, current, merger(job))
    except Conflict:
        live = False
    if live:
        number = job.step.adoption or 0
        job.ledger(lambda session: attempts.record_event(session, job.claim.attempt_id, number, "live"))
    return Tracked(live=live)
