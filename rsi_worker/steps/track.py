"""Look whether a pushed adoption's content has reached its target branch."""

from rsi_api.ledger import attempts
from rsi_core import rebase
from rsi_core.errors import Conflict
from rsi_core.steps import Tracked
from rsi_worker import mirror, pushing
from rsi_worker.job import Job
from rsi_worker.merge import merger
from rsi_worker.steps.review import adopted


def run(job: Job) -> Tracked:
    pushed, target = adopted(job), str(job.pinned.branch)
    with mirror.fetched(job) as remote:
        try:
            live = not rebase.redo(pushed.changes, remote.surface(remote.head(target)), merger(job))
        except Conflict:
            live = False
        # It may have been merged and then edited before anyone looked.
        live = live or all(
            pushing.ever_held(remote, change, str(pushed.parent), target) for change in pushed.changes
        )
    if live:
        number = job.step.adoption or 0
        job.ledger(lambda session: attempts.record_event(session, job.claim.attempt_id, number, "live"))
    return Tracked(live=live)
