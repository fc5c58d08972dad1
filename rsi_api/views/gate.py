"""How the gate's steps are shown, with all the evidence that there is for a change."""

from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import benefits, cross_checks, gate, proofs
from rsi_api.ledger.runs import steps, trials
from rsi_api.ledger.tables import Run, Step
from rsi_api.views import other_hosts
from rsi_api.views.waiting import why_waiting
from rsi_core.runs.steps import AdoptionStep, Errored, Issued, Reviewed
from rsi_core.text import count
from rsi_core.trials import wording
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
    """Trials and the load check can come after the review, so they are looked up each time."""
    if spec.adoption:
        return {**review, "benefit": None}
    tried, evidence = trials.of_change(session, run, review["surfaces"]), list(review["evidence"])
    trial = trials.summary(session, tried[0]) if tried else None
    if trial:
        evidence.append(
            f"{trial['verdict']} on held-out tasks in run {trial['run']}: {wording.finding(trial)}"
        )
        evidence.append(wording.tampering(trial))
        evidence += [f"an earlier trial, in run {old.run.number}, was {old.verdict}" for old in tried[1:]]
    else:
        evidence.append("not tried on held-out tasks")
    if loaded := proofs.load_check(session, run, spec, review["surfaces"][1]):
        seen = f", and sends {count(loaded.reached, 'new line')} of it to the model" if loaded.reached else ""
        evidence.append(f"{run.host} starts on the resulting harness{seen}")
        if loaded.without_extensions:
            evidence.append(f"that was without the project's extensions: {loaded.without_extensions}")
    blocked = proofs.lacking_trial(session, run, spec, review["surfaces"])
    results = steps.results(steps.of(session, run))
    benefit = benefits.of(session, run, results, spec.surface, review["surfaces"])
    proved: Review = {**review, "benefit": benefit, "evidence": evidence, "trial": trial, "blocked": blocked}
    return other_hosts.added_to(proved, session, run, spec)
