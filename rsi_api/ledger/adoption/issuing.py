"""The adoption task's writes. Each is refused unless the task's attempt still has its step."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.access import teams
from rsi_api.ledger.adoption import adoptions, candidates, fleet_changes, gate, proofs
from rsi_api.ledger.runs import attempts, locks
from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Adoption, Approval, Event, PushedBranch
from rsi_core.errors import Refused
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Change, Surface
from rsi_core.text.masking import mask
from rsi_core.text.words import entry_slug
from rsi_core.wire.views import AdoptionEvent


@dataclass(frozen=True)
class Push:
    """One commit on top of `parent`, pushed to `branch`, that is meant to reach the branch `target`."""

    branch: str
    parent: str
    target: str


def begin(session: Session, claim: Claim) -> tuple[Approval, Adoption | None]:
    """Take the project's lock, and find the approval and what an earlier attempt made of it."""
    run, _ = attempts.lock(session, claim.attempt_id)
    if (approval := adoptions.approval_for(session, run, claim.step)) is None:
        raise Refused("Nobody has approved this change.")
    if (adoption := adoptions.issued_for(session, approval)) is None:
        gate.check_open(session, run, claim.step.gate.surface, claim.step.gate.adoption)
    locks.take(session, run, approval.user_name)
    return approval, adoption


def issue(
    session: Session,
    claim: Claim,
    approval: Approval,
    previous: Surface,
    changes: list[Change],
    push: Push | None,
) -> Adoption:
    """Record the adoption of an approval, once, if the gate is still open and the change has its proofs."""
    team, spec = teams.lock(session, claim.run.team_id), claim.step.gate
    run, _ = attempts.lock(session, claim.attempt_id)
    if found := adoptions.issued_for(session, approval):
        return found
    gate.check_open(session, run, spec.surface, spec.adoption)
    before, after = previous.sha, previous.apply(changes).sha
    proofs.require(session, run, spec, (before, after))
    if run.traits.applies and not spec.adoption:
        target = push.target if push else None
        if repeated := fleet_changes.why_repeated(session, run, spec.checkout, target, approval.files):
            raise Refused(repeated)
    team.last_adoption += 1
    candidate = candidates.get(session, run, spec.surface)
    reverts = adoptions.get(session, team.id, spec.adoption) if spec.adoption else None
    title = candidate.title or run.submitted["task"]
    adoption = Adoption(
        team_id=team.id,
        number=team.last_adoption,
        project_id=run.project_id,
        run_id=run.id,
        approval_id=approval.id,
        reverts_id=reverts.id if reverts else None,
        label=spec.surface,
        domain=(reverts or run).domain,
        slug=reverts.slug if reverts else entry_slug(mask(title), f"run-{run.number}"),
        surface_before=before,
        surface_after=after,
        aim=None if reverts else candidate.aim,
        changes=CHANGES.dump_json(changes),
        checkout=spec.checkout,
        branch=push and push.branch,
        parent=push and push.parent,
        target=push and push.target,
        events=[Event(team_id=team.id, kind="issued")],
    )
    if push:
        # A revert on the adoption's own branch has nothing to ask for.
        is_asked = spec.pr and not (reverts and reverts.branch == push.branch)
        adoption.pushed = PushedBranch(team_id=team.id, pr_state="opening" if is_asked else None)
    session.add(adoption)
    sha = blobs.put_bytes(session, team.id, previous.model_dump_json().encode())
    blobs.attach(session, run, f"adoption-{adoption.number}.previous", sha, keep=True)
    return adoption


def settle(
    session: Session, claim: Claim, number: int, event: AdoptionEvent, link: str | None = None
) -> None:
    """Record whether a push arrived."""
    run, _ = attempts.lock(session, claim.attempt_id)
    adoptions.append(session, run, adoptions.get(session, run.team_id, number), event, link)
