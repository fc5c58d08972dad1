"""Look whether a push has arrived at its remote, and whether its content has reached the target branch."""

from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import adoptions, pushes
from rsi_api.ledger.runs import attempts
from rsi_api.ledger.tables import Adoption
from rsi_core.errors import Conflict, SettingsError
from rsi_core.harness import rebase
from rsi_core.runs.steps import Tracked
from rsi_worker.process.environment import Shell
from rsi_worker.repositories import mirror, pushing
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job
from rsi_worker.steps.review import adopted


def run(job: Job) -> Tracked:
    def read(session: Session) -> Adoption:
        return adoptions.get(session, job.run.team_id, job.step.adoption or 0)

    _find_a_shell(job)
    with mirror.fetched(job) as remote:
        arrived, merged = pushing.has_arrived(remote, job.ledger(read)), _is_on_target(job, remote)

    def record(session: Session) -> bool:
        run, _ = attempts.lock(session, job.claim.attempt_id)
        return pushes.record(session, run, read(session), arrived=arrived, merged=merged)

    return Tracked(live=job.ledger(record))


def _find_a_shell(job: Job) -> None:
    """The cluster looks by itself too, perhaps long after the run's copy of the user's shell has expired."""
    try:
        job.shell  # noqa: B018
    except SettingsError:
        job.shell = Shell.load(job.config, None)


def _is_on_target(job: Job, remote: mirror.Mirror) -> bool:
    pushed, target = adopted(job), str(job.pinned.branch)
    if target not in remote.branches():
        return False
    try:
        if not rebase.redo(pushed.changes, remote.surface(remote.head(target)), merger(job)):
            return True
    except Conflict:
        pass
    # It may have been merged and then edited before anyone looked.
    return all(pushing.ever_held(remote, change, str(pushed.parent), target) for change in pushed.changes)
