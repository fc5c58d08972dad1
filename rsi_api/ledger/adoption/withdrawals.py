"""Taking back an approval that is not delivered."""

from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, deliveries
from rsi_api.ledger.adoption.deliveries import Undelivered
from rsi_api.ledger.runs import attempts, lifecycle, locks
from rsi_api.ledger.tables import Run
from rsi_core.errors import Refused
from rsi_core.wire.requests import Withdrawal
from rsi_core.wire.views import Waiting


def withdraw(session: Session, caller: Caller, number: int, request: Withdrawal) -> list[Waiting]:
    if taken := take_back(session, caller, lifecycle.lock_own_run(session, caller, number), request):
        return taken
    raise Refused(
        f"Run {number} has no such approval that waits for its delivery.",
        terminal="`rsi revert` undoes a delivered one.",
        page="A delivered one can be reverted.",
    )


def take_back(session: Session, caller: Caller, run: Run, request: Withdrawal) -> list[Waiting]:
    """The caller has locked the run. Approvals that build on a withdrawn one are withdrawn too."""
    chosen = reach(session, run, request)
    if any(each.revert and each.run is run and _is_meant(each, request) for each in chosen):
        caller.require("maintainer", "Withdrawing a revert")
    for each in chosen:
        _withdraw(session, caller, each, request.restored)
    return [each.view() for each in chosen]


def reach(session: Session, run: Run, request: Withdrawal) -> list[Undelivered]:
    """The approvals that a withdrawal names, and then those that build on them."""
    chosen = [each for each in deliveries.of_run(session, run) if _is_meant(each, request)]
    for checkout in {each.step.gate.checkout for each in chosen}:
        for later in deliveries.of_checkout(session, run.team_id, checkout) if checkout else []:
            is_new = all(each.approval is not later.approval for each in chosen)
            if is_new and any(later.builds_on(each) for each in chosen):
                chosen.append(later)
    return chosen


def _is_meant(waiting: Undelivered, request: Withdrawal) -> bool:
    if request.revert:
        return waiting.revert == request.revert
    return request.label is None or (waiting.label, waiting.revert) == (request.label, None)


def _withdraw(session: Session, caller: Caller, waiting: Undelivered, restored: bool) -> None:
    run, step, adoption = locks.lock_run(session, waiting.run.id), waiting.step, waiting.adoption
    if adoption and adoption.branch and step.state == "running":
        raise Refused(
            f"Adoption {adoption.number} is being pushed.",
            terminal="Once it has arrived, `rsi revert` undoes it.",
            page="Once it has arrived, you can revert it.",
        )
    if adoption and waiting.begun and not restored:
        raise Refused(
            f"A command has begun to write adoption {adoption.number} into {adoption.checkout}.",
            page="It can be withdrawn only there, where the files can be restored.",
            terminal=f"Run `rsi withdraw {adoption.number}` there, which restores the files. "
            "If that checkout is gone, run it anywhere with --force.",
        )
    if step.state in ("ready", "running"):
        attempts.cancel(session, run, step, Refused(f"{caller.user} withdrew the approval."))
    if adoption:
        adoptions.append(session, run, adoption, "withdrawn")
    what = {"reverts": waiting.revert} if waiting.revert else {"label": waiting.label}
    audit.on_run(session, caller, "withdraw", run, **what)
