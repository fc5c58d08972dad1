"""Where the repositories of a batch stand at the gate, and what has been delivered to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, case, exists, func, select
from sqlalchemy.orm import Session, aliased, selectinload

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, cross_checks, fleet_changes, proofs
from rsi_api.ledger.adoption.batch_gate import KINDS
from rsi_api.ledger.runs import batches, steps
from rsi_api.ledger.tables import Adoption, Batch, Event, Run, Step
from rsi_api.views.gate import gate_step
from rsi_api.views.library import adoption_view
from rsi_core.runs.registry import kinds_where
from rsi_core.runs.steps import Errored, Reviewed
from rsi_core.wire.batches import NeededTrial
from rsi_core.wire.views import AdoptionView, GateStep, Review

# A host that gives no answer to a cross-check does not keep a change out.
_DECISIVE = tuple(kind for kind in KINDS if kind != "crosscheck")
# By the reason for which a batch's run ended.
_RETRIED_WITH = {batches.CAP: "--max-usd N", "stopped": "--stopped"}


@dataclass
class Progress:
    # The run's newest adoption, and the newest revert of that.
    adoption: AdoptionView | None = None
    revert: AdoptionView | None = None
    # Why the gate's last step failed, or why the gate would refuse the change.
    problem: str | None = None
    busy: bool = False
    needs_trial: NeededTrial | None = None


# Every poll of a batch needs these two expressions, and they are slow to build.
@cache
def standing() -> ColumnElement[str | None]:
    """For a run of `rsi bulk apply` in the enclosing query: its result, where that is not its outcome."""
    step = aliased(Step)
    # A step that was stopped has no failure.
    failed = select((step.state == "errored") & (step.failures > 0))
    failed = failed.where(step.run_id == Run.id, step.kind.in_(_DECISIVE)).order_by(step.id.desc())
    return case(
        (Run.kind.not_in(kinds_where(lambda traits: traits.applies)), None),
        (Run.outcome == "unchanged", "skipped"),
        ((Run.outcome == "pending") & failed.limit(1).correlate(Run).scalar_subquery(), "failed"),
        else_=undoing(),
    )


@cache
def undoing() -> ColumnElement[str | None]:
    """For an adopted run in the enclosing query: what has become of its change, unless that still stands."""
    original, is_dropped = aliased(Adoption), Adoption.pushed.has(dropped=True)
    is_pushed_apart = Adoption.pushed.has() & (Adoption.branch != original.branch)
    last = case(
        (Adoption.reverts_id.is_(None), case((is_dropped, "closed"))),
        (is_dropped, None),
        (is_pushed_apart & ~Adoption.events.any(Event.kind == "live"), "reverting"),
        else_="reverted",
    )
    undone = select(last).select_from(Adoption).outerjoin(Adoption.reverts.of_type(original))
    undone = undone.where(Adoption.run_id == Run.id, Adoption.events.any(Event.kind == "delivered"))
    newest = undone.order_by(Adoption.id.desc()).limit(1).correlate(Run).scalar_subquery()
    return case((Run.outcome == "adopted", newest))


def at_work(session: Session, batch: Batch) -> int:
    """How many of the batch's runs have a step of the gate that waits or works."""
    busy = exists().where(Step.run_id == Run.id, Step.kind.in_(KINDS), steps.ACTIVE)
    return session.scalars(select(func.count()).select_from(Run).where(batches.members(batch), busy)).one()


def progress(session: Session, runs: ColumnElement[bool], *, on_page: bool) -> dict[int, Progress]:
    """By the id of the run. It has only those that have come to the gate."""
    found: dict[int, Progress] = {}
    reviewed: dict[Run, tuple[Step, Reviewed]] = {}
    last = select(Step, Run).join(Run).where(runs, Step.kind.in_(_DECISIVE))
    for step, run in (rows := session.execute(last.order_by(Step.id)).all()):
        result, own = step.result, found.setdefault(run.id, Progress())
        own.busy |= result is None
        if isinstance(result, Errored) or step.kind != "load":
            reviewed.pop(run, None)
            own.problem = None
        if isinstance(result, Errored):
            own.problem = (on_page and result.on_page) or result.message
        elif isinstance(result, Reviewed) and run.outcome == "pending":
            reviewed[run] = step, result
    for run, (step, review) in reviewed.items():
        own = found[run.id]
        own.problem, own.needs_trial = _lack(session, run, step, review.review, on_page=on_page)
    made = select(Adoption).join(Adoption.run).where(runs).order_by(Adoption.id)
    related = (Adoption.approval, Adoption.revert_records, Adoption.same_candidate)
    made = made.options(*map(selectinload, related), selectinload(Adoption.run).selectinload(Run.project))
    for adoption in session.scalars(made) if rows else ():
        own = found[adoption.run_id]
        if adoption.reverts_id:
            own.revert = adoption_view(adoption)
        else:
            own.adoption, own.revert = adoption_view(adoption), None
    return found


def _lack(
    session: Session, run: Run, step: Step, review: Review, *, on_page: bool
) -> tuple[str | None, NeededTrial | None]:
    lack = proofs.lack(session, run, step.gate, surfaces := review["surfaces"])
    if not (lack and lack.trial and run.traits.applies):
        return (lack.why if lack else None), None
    # No trial would lift these.
    loss = cross_checks.loss(cross_checks.of_review(session, run, step.gate.label, surfaces))
    if barred := loss or adoptions.why_rejected(session, run, review["files"]):
        return barred, None
    if not (begun := fleet_changes.unfinished_trial(session, run, surfaces)):
        return lack.why, lack.trial
    if begun.outcome is None:
        return f"Its trial in run {begun.number} has not ended.", None
    flag = begun.batch and begun.reason and _RETRIED_WITH.get(begun.reason["code"])
    remedy = f"rsi bulk retry b{begun.batch} {flag}" if flag else f"rsi resume {begun.number}"
    return f"Its trial in run {begun.number} was cut short.{'' if on_page else f' Run `{remedy}`.'}", None


def reviews(session: Session, caller: Caller, batch: Batch, numbers: Sequence[int]) -> dict[str, GateStep]:
    """The newest review of each of these runs, by the run's number."""
    query = select(Run, Step).where(Step.run_id == Run.id, batches.members(batch), Run.number.in_(numbers))
    newest = dict(session.execute(query.where(Step.kind == "review").order_by(Step.id)).all())
    return {str(run.number): gate_step(session, caller, step) for run, step in newest.items()}
