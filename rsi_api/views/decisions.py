"""Where the decision on one candidate, or on one revert, stands. Working that out changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, candidates, checkouts, deliveries, gate
from rsi_api.ledger.runs import steps, surfaces
from rsi_api.ledger.tables import Adoption, Candidate, Run
from rsi_api.views.gate import gate_step, with_proofs
from rsi_api.views.library import adoption_view
from rsi_core.errors import NotFound, Refused
from rsi_core.harness import diffs
from rsi_core.harness.surface import Surface
from rsi_core.runs import reviews
from rsi_core.runs.steps import AdoptionStep, Reviewed
from rsi_core.wire.views import AdoptionView, GateStep, Review


@dataclass(frozen=True)
class Decision:
    label: str
    candidate: Candidate
    # None if the run's evidence is gone.
    review: Review | None
    # Whether a worker has made the review. If not, it is of the files as the run found them.
    checked: bool
    # The newest review or adoption step.
    step: GateStep | None
    # Whether that step is the adoption task's, and has not ended.
    adopting: bool
    # Its latest adoption, and whether that is in effect or awaits delivery.
    adoption: AdoptionView | None
    settled: bool
    # The adoption that a revert takes out.
    undone: AdoptionView | None
    # Why nobody can approve it now, and why the caller cannot.
    closed: str | None
    not_yours: str | None
    checkout: str | None
    # The command that writes it into a checkout.
    command: str


def decision(session: Session, caller: Caller, run: Run, label: str | None, revert: int | None) -> Decision:
    made = adoptions.of_run(session, run)
    undone = next((found for found in made if found.number == revert), None)
    if revert is not None and undone is None:
        raise NotFound(f"Run {run.number} has no adoption {revert}.")
    candidate = candidates.get(session, run, undone.label) if undone else _choose(session, run, made, label)
    label = candidate.label
    spec = AdoptionStep(kind="review", surface=label, adoption=revert)
    own = [
        step
        for step in steps.of(session, run)
        if step.kind in ("review", "adopt") and (step.spec.surface, step.gate.adoption) == (label, revert)
    ]
    came = [found for found in reversed(made) if found.label == label and found.reverts is undone]
    standing = [found for found in came if not (found.given_up or found.reverted_by)]
    last, settled = next(iter(standing or came), None), bool(standing)

    finished = [step for step in own if isinstance(step.result, Reviewed)]
    approved = [step for step in finished if last and settled and step.id == last.approval.review_id]
    if finished:
        review = gate_step(session, caller, (approved or finished)[-1])["review"]
    else:
        review = _preview(session, run, spec, candidate.notes, undone or (last if run.imported else None))
    try:
        gate.check_open(session, run, label, revert)
        closed, checkout = None, checkouts.destination(session, run, revert)
    except Refused as refusal:
        closed, checkout = str(refusal), None
    return Decision(
        label=label,
        candidate=candidate,
        review=review,
        checked=bool(finished),
        step=gate_step(session, caller, own[-1]) if own else None,
        adopting=bool(own) and own[-1].kind == "adopt" and own[-1].state in ("ready", "running"),
        adoption=adoption_view(last) if last else None,
        settled=settled,
        undone=adoption_view(undone) if undone else None,
        closed=closed,
        not_yours=gate.why_forbidden(session, caller, run, spec),
        checkout=checkout,
        command=deliveries.command(run, label, revert),
    )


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
        current, changes = surfaces.base(session, run), surfaces.changes(session, run, spec.surface)
    review = reviews.of(spec.surface, notes, current, changes, steps.results(steps.of(session, run)))
    review["warnings"] = [] if adoption else run.warnings(spec.surface)
    return with_proofs(session, run, spec, review)


def _previous(session: Session, run: Run, adoption: Adoption) -> Surface:
    """An import brings only the files that an adoption changed."""
    if adoption.imported:
        return Surface.empty(rsi_hosts.layout_of(run.host)).apply(
            c.inverse() for c in diffs.CHANGES.validate_json(adoption.changes)
        )
    return rsi_hosts.parse_surface(blobs.read(session, run, f"adoption-{adoption.number}.previous"))
