"""The gate: opening a review, approving it, or declining a run. Only the adoption task acts on an approval."""

from collections.abc import Iterable, Sequence

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs, tables
from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import (
    adoptions,
    benefits,
    candidates,
    cross_checks,
    deliveries,
    withdrawals,
)
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import among
from rsi_api.ledger.runs import lifecycle, locks, retention, steps, surfaces
from rsi_api.ledger.tables import Adoption, Project, Run
from rsi_core.errors import Forbidden, Refused, UsageError
from rsi_core.harness.loading import host_files
from rsi_core.runs.pull_requests import rejection
from rsi_core.runs.steps import AdoptionStep, Reviewed
from rsi_core.wire.requests import Approval, Checkout, ReviewRequest, Withdrawal
from rsi_core.wire.views import UNFINISHED, FileHashes


def open_review(session: Session, caller: Caller, number: int, request: ReviewRequest) -> tables.Step:
    run = locks.lock_run(session, lifecycle.get(session, caller, number).id)
    if isinstance(run.submission.source, Checkout) != bool(request.checkout and request.current):
        raise UsageError(
            "A review needs `checkout` and `current` if the run came from a checkout, and only then."
        )
    if request.keep and request.revert:
        raise UsageError("A revert brings back every part. Leave out `keep`.")
    surface = check_open(session, run, request.label, request.revert)
    if request.keep:
        surfaces.kept(session, run, surface, request.keep)
    if request.revert is None:
        pauses.require_open(session, run, ["adopt"])
    lifecycle.pass_lock_on(session, run.project_id)
    locks.require_free(session, run)
    run.handoff = request.handoff
    label = steps.next_label(session, run, "review")
    if request.current:
        blobs.attach(session, run, f"review-{label}.current", request.current)
    if request.current and request.host_files:
        blobs.attach(session, run, host_files.of_review(label), request.host_files)
    if request.current:
        cross_checks.attach(session, run, host_files.of_review(label), request.other_hosts)
    spec = AdoptionStep(
        kind="review",
        label=label,
        surface=surface,
        adoption=request.revert,
        gone=request.gone,
        keep=request.keep,
        checkout=request.checkout,
        require_better=request.require_better,
        require_trial=request.require_trial,
    )
    return steps.add(session, run, spec)


def check_open(session: Session, run: Run, label: str | None, revert: int | None) -> str:
    """Refuse what cannot be adopted or reverted now. Returns the label of the candidate in question."""
    if revert is not None:
        undone = adoptions.revertible(session, run, revert)
        _require_none_issued(
            [undoing for each in undone.same_candidate if each.in_effect for undoing in each.revert_records]
        )
        return undone.label
    if run.imported:
        raise Refused(f"Run {run.number} was imported, so it has no candidate to adopt. Start a new run.")
    offered, wanted = candidates.offered(session, run), label or run.selected
    standalone = {name for name, each in offered.items() if each.standalone}
    rivals = [
        made
        for made in adoptions.of_run(session, run)
        if made.reverts_id is None and (made.label == wanted or not standalone & {made.label, wanted})
    ]
    _require_none_issued(rivals)
    if standing := next((found for found in rivals if found.in_effect), None):
        if standing.rejected and standing.label == wanted:
            raise Refused(rejection(standing.number))
        other = "To take another of its candidates, first"
        raise Refused(
            f"Run {run.number} is adopted already, as {standing.entry}.",
            terminal="" if standalone else f"{other} run `rsi revert {standing.number}`.",
            page="" if standalone else f"{other} revert adoption {standing.number}.",
        )
    if run.state != "done":
        raise Refused(
            f"Run {run.number} has not ended.", terminal=f"Follow it with `rsi watch {run.number}`."
        )
    if run.outcome in UNFINISHED:
        raise Refused(
            f"Run {run.number} ended {run.outcome}.",
            terminal=f"`rsi resume {run.number}` goes on with it.",
            page="You can resume it on its page.",
        )
    if run.traits.repeated_by and (run.outcome == "declined" or run.pruned):
        raise Refused(
            f"Run {run.number} was declined, or a later reflection took its place.",
            terminal=f"`{run.traits.repeated_by}` offers again what still holds.",
        )
    if run.outcome == "declined" or run.pruned:
        raise Refused(f"Run {run.number} was {'pruned' if run.pruned else 'declined'}. Start a new run.")
    noun = "final" if run.traits.edits else "candidate"
    if wanted is None and standalone:
        raise Refused(f"Run {run.number} has several candidates: {', '.join(offered)}. Name one, or all.")
    if wanted is None or wanted not in offered:
        choice = f"Name one of its {noun}s: {', '.join(offered)}." if offered else "It has no candidate."
        problem = f'has no {noun} "{label}" that changes anything' if label else "chose no change"
        raise Refused(f"Run {run.number} {problem}. {choice}")
    return wanted


def _require_none_issued(rivals: Iterable[Adoption]) -> None:
    for rival in (each for each in rivals if each.state == "issued"):
        if rival.checkout:
            reverts = rival.reverts.number if rival.reverts else None
            typed = f"waits for `{deliveries.command(rival.run, rival.label, reverts)}` in {rival.checkout}"
            shown = f"waits for its delivery to {rival.checkout}"
        else:
            typed = shown = "the remote has not said yet whether its push arrived"
        raise Refused(
            f"Adoption {rival.number} from this run is approved, and",
            terminal=f"{typed}. `rsi withdraw {rival.number}` takes that approval back.",
            page=f"{shown}. You can withdraw that approval on its page.",
        )


def why_forbidden(session: Session, caller: Caller, run: Run, spec: AdoptionStep) -> str | None:
    """Why the caller may not approve a review. A revert needs no second person."""
    if not caller.has("maintainer"):
        return f"Adopting and reverting need the role maintainer, and your token has the role {caller.role}."
    own = run.user_name == caller.user and spec.adoption is None
    if own and session.get_one(tables.Team, run.team_id).second_person:
        return "Your team requires that someone other than a run's submitter approves it."
    return None


def _why_not_automatic(session: Session, caller: Caller, run: Run, spec: AdoptionStep) -> str | None:
    """Why auto mode may not approve a review."""
    if run.project.mode != "auto" or session.get_one(tables.Team, run.team_id).second_person:
        return "The project is not in auto mode, or its team requires a second person."
    if run.imported:
        return "Only a person can revert an imported adoption."
    if spec.adoption:
        regressed = adoptions.get(session, run.team_id, spec.adoption).regressed
        return None if regressed else f"Adoption {spec.adoption} has not regressed."
    candidate = candidates.get(session, run, spec.surface)
    if not candidate.automatic or run.user_name != caller.user:
        return "Auto mode adopts only from your own reflections."
    if any(each.label == spec.surface and each.reverted_by for each in adoptions.of_run(session, run)):
        return f"{spec.surface} was reverted, so only a person can bring it back."
    results = steps.results(steps.of(session, run))
    if (found := benefits.of(session, run, results, spec.surface)) and not found["shown"]:
        return found["text"]
    return candidate.held and f"{spec.surface} is held for a person, because {candidate.held}."


def approve(
    session: Session, caller: Caller, number: int, approval: Approval, auto: bool = False
) -> tables.Step:
    """Record an approval and hand it to the adoption task. Repeating it adds nothing."""
    run = locks.lock_run(session, lifecycle.get(session, caller, number).id)
    review = steps.named(session, run, approval.review)
    if refusal := (_why_not_automatic if auto else why_forbidden)(session, caller, run, review.gate):
        raise Forbidden(refusal)
    if not isinstance(review.result, Reviewed) or review.result.review["files"] != approval.files:
        raise Refused("The approval does not name the files and hashes that the gate showed.")
    spec = review.gate.model_copy(update={"kind": "adopt", "pr": approval.pr or run.submission.asks_for_pr})
    if session.scalar(select(tables.Approval).where(tables.Approval.review_id == review.id)):
        return steps.named(session, run, spec.name)
    if earlier := _approved_elsewhere(session, run, spec, approval.files):
        return earlier
    check_open(session, run, spec.surface, spec.adoption)
    if not spec.adoption and (rejected := adoptions.why_rejected(session, run, approval.files)):
        raise Refused(rejected)
    locks.require_free(session, run)
    if steps.active(session, run, "adopt"):
        raise Refused(
            f"An adoption from run {number} is under way.",
            terminal="Wait for it, then look at `rsi ledger`.",
            page="Wait for it to end.",
        )
    given = {"user_name": caller.user, "files": approval.files, "auto": auto}
    session.add(tables.Approval(team_id=run.team_id, review_id=review.id, **given))
    what = {"reverts": spec.adoption} if spec.adoption else {"label": spec.surface}
    detail = {"run": number, "project": run.project.key, **what, "files": approval.files}
    audit.record(session, caller, "auto-approve" if auto else "approve", detail)
    return steps.add(session, run, spec)


def _approved_elsewhere(
    session: Session, run: Run, spec: AdoptionStep, files: list[FileHashes]
) -> tables.Step | None:
    """The step of a standing approval of the same bytes for the same place, such as a browser gave meanwhile."""
    wanted = spec.surface, spec.adoption, spec.checkout
    for step in steps.of(session, run):
        if step.kind != "adopt" or step.state == "errored":
            continue
        other, approval = step.gate, adoptions.approval_for(session, run, step)
        if (other.surface, other.adoption, other.checkout) == wanted and approval and approval.files == files:
            adoption = adoptions.issued_for(session, approval)
            if adoption is None or not adoption.void:
                return step
    return None


def decline(session: Session, caller: Caller, number: int) -> Run:
    run = lifecycle.lock_own_run(session, caller, number)
    if run.outcome not in ("pending", "declined"):
        raise Refused(f"Run {number} is {run.outcome or run.state}. Only a pending run can be declined.")
    decline_all(session, caller, [run.id])
    return run


def decline_all(session: Session, caller: Caller, run_ids: Sequence[int]) -> None:
    """The caller has locked the runs. Only the withdrawal of their undelivered approvals is done run by run."""
    approved = exists().where(tables.Step.run_id == Run.id, tables.Step.kind == "adopt")
    for run in session.scalars(select(Run).where(among(Run.id, run_ids), approved)).all():
        for waiting in deliveries.of_run(session, run):
            if waiting.revert is None:
                withdrawals.take_back(session, caller, run, Withdrawal(label=waiting.label))
    pending = select(Run.number, Run.user_name, Project.key).join(Run.project).where(Run.outcome == "pending")
    for number, owner, key in session.execute(pending.where(among(Run.id, run_ids)).order_by(Run.id)).all():
        lifecycle.require_own(caller, number, owner)
        audit.record(session, caller, "decline", {"run": number, "project": key, "owner": owner})
    lifecycle.close(session, run_ids)
    lifecycle.release_locks(session, run_ids)
    retention.prune(session, run_ids)
