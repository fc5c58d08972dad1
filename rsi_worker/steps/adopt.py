"""The adoption task: the only code that authorises a change to a project, and only of the approved bytes."""

import itertools
from collections.abc import Collection

import rsi_hosts
from rsi_api.ledger.adoption import issuing
from rsi_api.ledger.adoption.issuing import Push
from rsi_api.ledger.tables import Adoption, Approval
from rsi_core.errors import Conflict, Refused, SettingsError, Unavailable
from rsi_core.harness import diffs
from rsi_core.harness.surface import Change, Surface
from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.runs.steps import Issued, Reviewed
from rsi_core.text import advice, one_line
from rsi_core.text.markdown import defused
from rsi_worker.forges import description
from rsi_worker.repositories import committing, mirror, pushing
from rsi_worker.runtime.job import Job
from rsi_worker.steps.review import candidate_of, placed, validate


def run(job: Job) -> Issued:
    step = job.gate
    approval, adoption = job.ledger(issuing.begin, job.claim)
    changes = diffs.CHANGES.validate_json(job.read(f"review-{step.label}.changes"))
    if diffs.hashes(changes) != approval.files:
        raise Refused("These are not the bytes that were approved.")

    if changes and not step.checkout:
        adoption = _push(job, approval, adoption, changes)
    elif adoption is None:
        current = rsi_hosts.parse_surface(job.read(f"review-{step.label}.current"))
        _require_unchanged(current, changes)
        adoption = _issue(job, approval, current, changes, None)
    number = adoption.number
    # Only the command that stands in a checkout can deliver there.
    if not step.checkout:
        job.ledger(issuing.settle, job.claim, number, "delivered")
    return Issued(adoption=number)


def _push(job: Job, approval: Approval, adoption: Adoption | None, changes: list[Change]) -> Adoption:
    try:
        with mirror.fetched(job) as remote:
            if adoption is None:
                push = _plan_push(job, remote)
                current = placed(job, remote.surface(push.parent))
                _require_unchanged(current, changes)
                tree = committing.tree_with(remote.git, job.folder, push.parent, changes)
                adoption = _issue(job, approval, current, changes, push)
            elif pushing.has_arrived(remote, adoption):
                return adoption
            else:
                tree = committing.tree_with(remote.git, job.folder, str(adoption.parent), changes)
            _send(job, remote, adoption, tree)
    except Unavailable as error:
        is_last_attempt = job.claim.step.failures + 1 >= MAX_ATTEMPTS
        if adoption is None or not is_last_attempt or not _has_arrived_anyway(job, adoption, error):
            raise
    return adoption


def _send(job: Job, remote: mirror.Mirror, adoption: Adoption, tree: str) -> None:
    try:
        link = pushing.push(remote, adoption, tree, _message(job, adoption))
    except SettingsError:
        # The author or the key is wrong, so there is no commit that could have arrived.
        job.ledger(issuing.settle, job.claim, adoption.number, "abandoned")
        raise
    if link:
        job.ledger(issuing.settle, job.claim, adoption.number, "delivered", link)


def _has_arrived_anyway(job: Job, adoption: Adoption, error: Unavailable) -> bool:
    """A remote can store a push and then fail. So an adoption is given up only if the remote is seen to lack it."""
    try:
        with mirror.fetched(job) as remote:
            if pushing.has_arrived(remote, adoption):
                return True
    except Unavailable:
        raise Unavailable(
            f"It is not known whether the push of adoption {adoption.number} arrived. The cluster keeps asking "
            f"the remote, and {advice.FOLLOW_PUSH}. {error}"
        ) from None
    job.ledger(issuing.settle, job.claim, adoption.number, "abandoned")
    return False


def _require_unchanged(current: Surface, changes: list[Change]) -> None:
    for change in changes:
        if current.files.get(change.path) != change.before or current.real(change.path) != change.real:
            raise Conflict(f"{change.path} has changed since it was approved. Run the command again.")


def _issue(
    job: Job, approval: Approval, current: Surface, changes: list[Change], push: Push | None
) -> Adoption:
    # No guard or budget stands in the way of a revert.
    if not job.gate.adoption:
        validate(job, candidate_of(job), current, changes)
    return job.ledger(issuing.issue, job.claim, approval, current, changes, push)


def _plan_push(job: Job, remote: mirror.Mirror) -> Push:
    reviewed = job.results[f"review:{job.step.label}"]
    assert isinstance(reviewed, Reviewed)
    start, target = str(reviewed.review["branch"]), str(job.pinned.branch)
    wanted = f"rsi/revert-{job.gate.adoption}" if job.gate.adoption else f"rsi/{job.run.number}"
    return Push(_unused(wanted, remote.branches()) if start == target else start, remote.head(start), target)


def _unused(branch: str, taken: Collection[str]) -> str:
    """Each cluster counts its runs from one, so another may have pushed under the same name."""
    # Git cannot hold `rsi/1` beside a branch named `rsi`.
    if branch.partition("/")[0] in taken:
        branch = branch.replace("/", "-")
    names = itertools.chain([branch], (f"{branch}-{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _message(job: Job, adoption: Adoption) -> str:
    trailers = [f"From: {pushing.origin(job.run, adoption)}"]
    if job.gate.adoption:
        subject, body = f"Revert the harness change {adoption.entry}", ""
    else:
        candidate = candidate_of(job)
        subject, body = description.headline(candidate.title or ""), candidate.notes
    # The task of a fleet's change only repeats its title.
    if not job.run.traits.applies:
        trailers.insert(0, f"Task: {defused(one_line(job.masked(job.submission.task), 200))}")
    blocks = [subject, defused(body), "\n".join(trailers)]
    return "\n\n".join(filter(None, blocks)) + "\n"
