"""Look what has become of a push, on its remote and on its forge, and open or close its pull request."""

from collections.abc import Callable

from rsi_api.ledger.adoption import pull_requests, pushes
from rsi_api.ledger.adoption.pushes import Sighting, Subject
from rsi_core.errors import Conflict, RsiError, SettingsError
from rsi_core.harness import rebase
from rsi_core.harness.diffs import CHANGES
from rsi_core.repositories import projects
from rsi_core.runs.steps import Tracked, TrackStep
from rsi_core.wire.requests import Remote
from rsi_worker import forges
from rsi_worker.forges import description
from rsi_worker.forges.protocol import Forge, Proposal, PullRequest, RateLimited
from rsi_worker.process.environment import Shell
from rsi_worker.repositories import mirror, pushing
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job


def run(job: Job) -> Tracked:
    _find_a_shell(job)
    attempt, routine = job.claim.attempt_id, job.step.expect(TrackStep).routine
    subject, seen = job.ledger(pushes.tracked, attempt), None
    pushed = subject.adoption.pushed
    is_known = False
    if pushed and pushed.pr_state in ("opening", "open", "closed") and subject.adoption.delivered:
        host = (projects.normalise(_url(job)) or "").partition("/")[0]
        if not job.ledger(pull_requests.may_call, attempt, host):
            is_known = True
        elif pushed.pr_number is None:
            seen = _open(job, subject)
        else:
            is_known = _read(job, subject, pushed.pr_number)
    if seen is None and not (routine and is_known):
        seen = _fetch(job, subject)
    return Tracked(live=job.ledger(pushes.record, attempt, seen))


def _find_a_shell(job: Job) -> None:
    """The cluster looks by itself too, perhaps long after the run's copy of the user's shell has expired."""
    try:
        job.shell  # noqa: B018
    except SettingsError:
        job.shell = Shell.load(job.config, None)


def _url(job: Job) -> str:
    return job.submission.source.expect(Remote).url


def _open(job: Job, subject: Subject) -> Sighting:
    """The remote comes first, since the branch may have been merged while the forge could not be reached."""
    attempt, adoption = job.claim.attempt_id, subject.adoption
    try:
        seen = _fetch(job, subject)
    except RsiError as error:
        job.ledger(pull_requests.record_problem, attempt, job.masked(str(error)))
        raise
    branch, key, since = str(adoption.branch), str(adoption.uid), adoption.created_at
    if seen.merged or subject.superseded:
        _call(job, lambda forge: forge.find(branch, key, since))
    elif account := job.ledger(pull_requests.account, attempt):
        origin = pushing.origin(job.run, adoption)
        title, body = job.masked(description.title(account)), job.masked(description.body(account, origin))
        _call(job, lambda forge: forge.open(Proposal(branch, str(adoption.target), title, body, key, since)))
    return seen


def _read(job: Job, subject: Subject, number: int) -> bool:
    """Whether the remote has nothing to add to the forge's answer."""
    found = _call(job, lambda forge: forge.close(number) if subject.superseded else forge.read(number))
    is_plain = not (subject.undone or subject.superseded)
    return found is not None and (found.state == "open" or (found.state == "merged" and is_plain))


def _call(job: Job, request: Callable[[Forge], PullRequest | None]) -> PullRequest | None:
    """Record the forge's answer. A refusal is no failure of the step, since the cluster asks again."""
    attempt = job.claim.attempt_id
    try:
        if (forge := forges.client_for(job, _url(job))) is None:
            raise SettingsError(forges.how_to_set_up(job, _url(job)))
        found = request(forge)
    except RateLimited as limit:
        job.ledger(pull_requests.rest, attempt, limit.until)
    except RsiError as error:
        job.ledger(pull_requests.record_problem, attempt, job.masked(str(error)))
    else:
        if found:
            job.ledger(pull_requests.record, attempt, found.number, found.url, found.state)
        else:
            job.ledger(pull_requests.give_up, attempt)
        return found
    return None


def _fetch(job: Job, subject: Subject) -> Sighting:
    adoption, target = subject.adoption, str(job.pinned.branch)
    with mirror.fetched(job) as remote:
        branches = remote.branches()
        holds = _holds(job, remote, subject) if target in branches else False
        # It may have been merged and then edited before anyone looked. A revert whose change is still whole was not.
        may_be_edited = holds is None or (target in branches and not (holds or subject.undone))
        edited = may_be_edited and all(
            pushing.ever_held(remote, change, str(adoption.parent), target)
            for change in CHANGES.validate_json(adoption.changes)
        )
        return Sighting(
            arrived=adoption.delivered or pushing.has_arrived(remote, adoption),
            has_branch=adoption.branch in branches,
            merged=bool(holds or edited),
            remains=edited if holds is None else holds,
        )


def _holds(job: Job, remote: mirror.Mirror, subject: Subject) -> bool | None:
    """Whether the target branch has the whole change, or for a revert none of what it undoes. None in a conflict."""
    carry, adoption = (rebase.undo, subject.undone) if subject.undone else (rebase.redo, subject.adoption)
    current = remote.surface(remote.head(str(job.pinned.branch)))
    try:
        return not carry(CHANGES.validate_json(adoption.changes), current, merger(job))
    except Conflict:
        return None
