"""Look whether a push has arrived at its remote, and whether its content has reached the target branch."""

from rsi_api.ledger.adoption import pushes
from rsi_api.ledger.tables import Adoption
from rsi_core.errors import Conflict, SettingsError
from rsi_core.harness import rebase
from rsi_core.harness.diffs import CHANGES
from rsi_core.runs.steps import Tracked
from rsi_worker.process.environment import Shell
from rsi_worker.repositories import mirror, pushing
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job
from rsi_worker.steps.review import adopted


def run(job: Job) -> Tracked:
    _find_a_shell(job)
    adoption, attempt = adopted(job), job.claim.attempt_id
    with mirror.fetched(job) as remote:
        arrived, merged = pushing.has_arrived(remote, adoption), _is_on_target(job, remote, adoption)
    return Tracked(live=job.ledger(pushes.record, attempt, arrived=arrived, merged=merged))


def _find_a_shell(job: Job) -> None:
    """The cluster looks by itself too, perhaps long after the run's copy of the user's shell has expired."""
    try:
        job.shell  # noqa: B018
    except SettingsError:
        job.shell = Shell.load(job.config, None)


def _is_on_target(job: Job, remote: mirror.Mirror, pushed: Adoption) -> bool:
    changes, target = CHANGES.validate_json(pushed.changes), str(job.pinned.branch)
    if target not in remote.branches():
        return False
    try:
        if not rebase.redo(changes, remote.surface(remote.head(target)), merger(job)):
            return True
    except Conflict:
        pass
    # It may have been merged and then edited before anyone looked.
    return all(pushing.ever_held(remote, change, str(pushed.parent), target) for change in changes)
