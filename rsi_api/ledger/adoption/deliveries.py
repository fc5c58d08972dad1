"""Approvals that are not delivered yet, and what the cluster remembers of deliveries into checkouts."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Adoption, Approval, Delivery, Run, Step
from rsi_core.errors import Refused
from rsi_core.harness import diffs
from rsi_core.runs import steps as specs
from rsi_core.wire.requests import Found
from rsi_core.wire.views import Remembered, Unfinished, Waiting


@dataclass(frozen=True)
class Undelivered:
    run: Run
    approval: Approval
    # The adoption task's step, which may have ended, and the adoption once it has issued that.
    step: Step
    adoption: Adoption | None
    begun: bool

    @property
    def label(self) -> str:
        return self.step.spec.surface

    @property
    def revert(self) -> int | None:
        return self.step.gate.adoption

    def builds_on(self, other: "Undelivered") -> bool:
        """Whether it was approved on files that only the delivery of `other` will make."""
        made = {(file["real"], file["after"]) for file in other.approval.files}
        needed = {(file["real"], file["before"]) for file in self.approval.files}
        return other.approval.id < self.approval.id and bool(made & needed)

    def view(self, others: Sequence["Undelivered"] = ()) -> Waiting:
        first = next((other for other in others if self.builds_on(other)), None)
        return Waiting(
            run=str(self.run.number),
            label=self.label,
            reverts=str(self.revert) if self.revert else None,
            step=self.step.name,
            adoption=str(self.adoption.number) if self.adoption else None,
            digest=diffs.digest(self.approval.files),
            begun=self.begun,
            command=command(self.run, self.label, self.revert),
            first=command(first.run, first.label, first.revert) if first else None,
        )


def command(run: Run, label: str, revert: int | None) -> str:
    """The command that delivers an approval into its checkout."""
    return f"rsi revert {revert}" if revert else f"rsi adopt {label} --run {run.number}"


def of_run(session: Session, run: Run) -> list[Undelivered]:
    return _undelivered(session, run.team_id, Step.run_id == run.id, Adoption.run_id == run.id)


def of_checkout(session: Session, team_id: int, checkout: str) -> list[Undelivered]:
    return _undelivered(
        session, team_id, Step.given["checkout"].astext == checkout, Adoption.checkout == checkout
    )


def _undelivered(
    session: Session, team_id: int, of_steps: ColumnElement[bool], of_adoptions: ColumnElement[bool]
) -> list[Undelivered]:
    """Oldest first. The steps are read first, so that one which issues its adoption meanwhile is not missed."""
    found = {}
    at_work = select(Step).where(Step.team_id == team_id, Step.kind == "adopt", steps.ACTIVE, of_steps)
    for step in session.scalars(at_work).all():
        run = session.get_one(Run, step.run_id)
        approval = adoptions.approval_for(session, run, step)
        if approval and not adoptions.issued_for(session, approval):
            found[approval.id] = Undelivered(run, approval, step, None, begun=False)
    for adoption in session.scalars(adoptions.issued(team_id).where(of_adoptions)).all():
        label = session.get_one(Step, adoption.approval.review_id).spec.label
        step = steps.named(session, adoption.run, specs.Step(kind="adopt", label=label).name)
        begun = session.get(Delivery, adoption.id) is not None
        found[adoption.approval_id] = Undelivered(adoption.run, adoption.approval, step, adoption, begun)
    return [found[key] for key in sorted(found)]


def unfinished(session: Session, caller: Caller, checkout: str) -> Unfinished:
    """What the dashboard or an interrupted command left for this checkout."""
    found = of_checkout(session, caller.team_id, checkout)
    waiting = [each.view(found) for each in found]
    if not waiting:
        return Unfinished(run=None, step=None, adoption=None, waiting=[])
    run, step, adoption = waiting[0]["run"], waiting[0]["step"], waiting[0]["adoption"]
    return Unfinished(run=run, step=None if adoption else step, adoption=adoption, waiting=waiting)


def begin(session: Session, caller: Caller, number: int, found: Found) -> Remembered:
    """Record what a delivery found in its checkout. A repeat is ignored, since it sees half-written files."""
    _, adoption = adoptions.lock_for_delivery(session, caller, number)
    if adoption.state != "issued":
        raise Refused(f"Adoption {number} is {adoption.state}, so nothing was written.")
    if session.get(Delivery, adoption.id) is None:
        session.add(Delivery(team_id=adoption.team_id, adoption_id=adoption.id, found=found.model_dump()))

    stays: dict[str, bool] = {}
    modes: dict[str, int] = {}
    here = (Adoption.team_id == adoption.team_id) & (Adoption.checkout == adoption.checkout)
    earlier = select(Delivery).join(Adoption).where(here)
    for delivery in session.scalars(earlier.order_by(Delivery.created_at)):
        seen = Found.model_validate(delivery.found)
        for folder, state in seen.folders.items():
            # The files in a folder may be those of the adoption that made it.
            stays[folder] = stays.get(folder, True) if state == "filled" else state == "empty"
        if delivery.adoption_id in (adoption.id, adoption.reverts_id):
            modes |= seen.modes
    return Remembered(keep=sorted(folder for folder in stays if stays[folder]), modes=modes)
