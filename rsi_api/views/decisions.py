"""Where the decision on one candidate, or on one revert, stands. Working that out changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, candidates, checkouts, deliveries, gate, withdrawals
from rsi_api.ledger.runs import steps, surfaces
from rsi_api.ledger.tables import Adoption, Candidate, Run
from rsi_api.views.gate import gate_step, with_proofs
from rsi_api.views.library import adoption_view
from rsi_core.errors import NotFound, Refused, UsageError
from rsi_core.harness import diffs
from rsi_core.harness.surface import Surface
from rsi_core.runs import reviews
from rsi_core.runs.steps import AdoptionStep, Errored, Reviewed
from rsi_core.wire.requests import Place, Withdrawal
from rsi_core.wire.views import AdoptionView, GateStep, Review, Waiting


@dataclass(frozen=True)
class Decision:
    label: str
    revert: int | None
    candidate: Candidate
    # None if the run's evidence is gone.
    review: Review | None
    # Why the parts that the reader chose cannot be kept. The review is then as it was without that choice.
    bad_choice: str | None
    # Whether a worker has made the review. If not, it is of the files as the run found them.
    checked: bool
    # The newest review or adoption step.
    step: GateStep | None
    # Why it failed, in a page's words.
    failure: str | None
    # Whether that step is the adoption task's, and has not ended.
    adopting: bool
    # Its latest adoption, and whether that is in effect or awaits delivery.
    adoption: AdoptionView | None
    settled: bool
    # The later adoption of the same change, if an earlier one was asked for. Nothing can be done to that.
    successor: int | None
    # The approvals that build on this one, and would be withdrawn with it.
    dependents: list[Waiting]
    # Whether the checkout could not take it, and the cluster has not seen the checkout's files since.
    stale: bool
    # Whether its run has asked for a pull request already.
    opens_pr: bool
    # The adoption that a revert takes out.
    undone: AdoptionView | None
    # Why nobody can approve it now, and why the caller cannot.
    closed: str | None
    not_yours: str | None
    checkout: str | None
    # The command that writes it into a checkout.
    command: str


def decision(
    session: Session,
    caller: Caller,
    run: Run,
    label: str | None,
    revert: int | None,
    adoption: int | None = None,
    keep: Sequence[Place] | None = None,
) -> Decision:
    """`adoption` names one adoption of the run, in place of `label` and `revert`.

    `keep` is the reader's choice among the parts that a pruning cuts. Without one, the newest review's stands.
    """
    made = adoptions.of_run(session, run)
    asked = _numbered(run, made, adoption)
    undone = asked.reverts if asked else _numbered(run, made, revert)
    revert, known = undone.number if undone else None, asked or undone
    candidate = candidates.get(session, run, known.label) if known else _choose(session, run, made, label)
    label = candidate.label
    spec = AdoptionStep(kind="review", surface=label, adoption=revert)
    own = [
        step
        for step in steps.of(session, run)
        if step.kind in ("review", "adopt") and (step.spec.surface, step.gate.adoption) == (label, revert)
    ]
    came = [found for found in reversed(made) if found.label == label and found.reverts is undone]
    standing = [found for found in came if not found.void]
    last, settled = next(iter(standing or came), None), bool(standing)
    successor = last.number if asked and last and asked is not last else None
    if asked and successor:
        last, settled = asked, False
        own = [step for step in own if step.id == asked.approval.review_id]
    # A repeated click may have opened another review behind the adoption task.
    at_work = next(
        (step for step in own if step.kind == "adopt" and step.state in ("ready", "running")), None
    )
    bad_choice = None
    if keep is not None and not (settled or at_work or successor or undone or run.pruned):
        try:
            parts = surfaces.kept(session, run, label, keep).parts
        except (Refused, UsageError) as refusal:
            bad_choice = refusal.on_page
        else:
            spec = spec.model_copy(update={"keep": [Place(path=one.path, line=one.line) for one in parts]})
            own = [step for step in own if step.gate.keep == spec.keep]
    newest = at_work or next(reversed(own), None)
    step = gate_step(session, caller, newest) if newest else None
    failure = step["error"]["message"] if step and step["error"] else None
    if newest and isinstance(newest.result, Errored):
        failure = newest.result.on_page or failure
    waits = at_work or (last and settled and last.state == "issued")
    withdrawn = withdrawals.reach(session, run, Withdrawal(label=label, revert=revert)) if waits else []

    finished = [step for step in own if isinstance(step.result, Reviewed)]
    approved = [step for step in finished if last and settled and step.id == last.approval.review_id]
    if finished:
        review = gate_step(session, caller, (approved or finished)[-1])["review"]
    else:
        review = _preview(session, run, spec, candidate.notes, undone or (last if run.imported else None))
    try:
        gate.check_open(session, run, label, revert)
        closed, checkout = None, checkouts.destination(session, run, revert)
        stale = checkouts.is_stale(session, run, label, revert)
    except Refused as refusal:
        closed, checkout, stale = refusal.on_page, None, False
    return Decision(
        label=label,
        revert=revert,
        candidate=candidate,
        review=review,
        bad_choice=bad_choice,
        checked=bool(finished),
        step=step,
        failure=failure,
        adopting=at_work is not None,
        adoption=adoption_view(last) if last else None,
        settled=settled,
        successor=successor,
        dependents=[each.view() for each in withdrawn[1:]],
        stale=stale,
        opens_pr=run.submission.asks_for_pr,
        undone=adoption_view(undone) if undone else None,
        closed=closed,
        not_yours=gate.why_forbidden(session, caller, run, spec),
        checkout=checkout,
        command=deliveries.command(run, label, revert),
    )


def _numbered(run: Run, made: Sequence[Adoption], number: int | None) -> Adoption | None:
    found = next((each for each in made if each.number == number), None)
    if number is not None and found is None:
        raise NotFound(f"Run {run.number} has no adoption {number}.")
    return found


def _choose(session: Session, run: Run, made: Sequence[Adoption], wanted: str | None) -> Candidate:
    """Unless one is wanted: the selected candidate, or the first standalone one that still waits for a decision."""
    shown = candidates.of_run(session, run) if run.imported else candidates.offered(session, run)
    if not shown or (wanted and wanted not in shown):
        raise NotFound(f"Run {run.number} has no {'such ' if shown else ''}candidate to review.")
    if wanted:
        return shown[wanted]
    taken = {adoption.label for adoption in made if not adoption.given_up}
    return min(
        shown.values(), key=lambda one: (one.standalone and one.label in taken, one.label != run.selected)
    )


def _preview(
    session: Session, run: Run, spec: AdoptionStep, notes: str, adoption: Adoption | None
) -> Review | None:
    """A preview authorises nothing: an approval still needs a worker's review, which must find the same files."""
    if adoption:
        current, changes = _previous(session, run, adoption), diffs.CHANGES.validate_json(adoption.changes)
        if spec.adoption:
            current, changes = current.apply(changes), [change.inverse() for change in changes]
    elif run.pruned:
        return None
    else:
        current, changes = (
            surfaces.base(session, run),
            surfaces.kept(session, run, spec.surface, spec.keep).changes,
        )
    review = reviews.of(spec.surface, notes, current, changes, steps.results(steps.of(session, run)))
    review["warnings"] = [] if adoption else run.warnings(spec.surface)
    if spec.keep:
        review["kept"] = list(map(str, spec.keep))
    return with_proofs(session, run, spec, review)


def _previous(session: Session, run: Run, adoption: Adoption) -> Surface:
    """An import brings only the files that an adoption changed."""
    if adoption.imported:
        return Surface.empty(rsi_hosts.layout_of(run.host)).apply(
            c.inverse() for c in diffs.CHANGES.validate_json(adoption.changes)
        )
    return rsi_hosts.parse_surface(blobs.read(session, run, f"adoption-{adoption.number}.previous"))
