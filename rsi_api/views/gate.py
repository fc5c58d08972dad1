"""How the gate's steps are shown, with all the evidence that there is for a change."""

from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import cross_checks, evidence, gate
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Run, Step
from rsi_api.views import other_hosts
from rsi_api.views.suites.searches import search_view
from rsi_api.views.suites.trials import trial_views
from rsi_api.views.waiting import why_waiting
from rsi_core.pruning import showing
from rsi_core.runs.steps import AdoptionStep, Errored, Issued, Reviewed
from rsi_core.wire.views import GateStep, Problem, Review


def gate_step(session: Session, caller: Caller, step: Step) -> GateStep:
    """A review is done only when its load checks are."""
    result, spec, run = step.result, step.gate, session.get_one(Run, step.run_id)
    last, review = step, None
    if isinstance(result, Reviewed):
        last = next((other for other in steps.of(session, run) if other.name == f"load:{spec.label}"), step)
        others = cross_checks.of_review(session, run, spec.label, result.review["surfaces"]).values()
        if last.state == "done":
            last = next((other for other in others if other.result is None), last)
        # The proofs are read last, so that a load check that has just finished is among them.
        review = with_proofs(session, run, spec, result.review)
    return GateStep(
        name=step.name,
        state=last.state,
        error=Problem(code=error.code, message=error.message)
        if isinstance(error := last.result, Errored)
        else None,
        waiting=why_waiting(session, run, [last] if last.state == "ready" else []),
        not_yours=gate.why_forbidden(session, caller, run, spec),
        review=review,
        adoption=str(result.adoption) if isinstance(result, Issued) else None,
    )


def with_proofs(session: Session, run: Run, spec: AdoptionStep, review: Review) -> Review:
    """With all that the gate shows of a pruning, a search and other hosts, too."""
    proved = evidence.added_to(review, session, run, spec)
    if spec.adoption:
        return proved
    results = steps.results(steps.of(session, run))
    if pruning := showing.view(results, spec.surface):
        proved["pruning"] = showing.keeping(pruning, review.get("kept", []))
    if run.traits.trains and (
        search := search_view(session, run, results, trial_views(session, run, results), review["surfaces"])
    ):
        proved["search"] = search
    return other_hosts.added_to(proved, session, run, spec)
