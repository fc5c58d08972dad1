"""Money, call by call: the worst case is reserved before a call, and settled after it."""

from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.money import connections, quotas
from rsi_api.ledger.runs import attempts, batches, lifecycle, locks
from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Attempt, Call, Run, Step, Team
from rsi_core.errors import QuotaReached
from rsi_core.metering.allowance import CallBounds, CapBalance, allow, as_if_shared_by
from rsi_core.metering.output import TOKENS_PER_SECOND
from rsi_core.settings.schema import USUAL_WIDTH
from rsi_core.text import dollars
from rsi_core.trajectory import Usage
from rsi_core.wire.views import Problem

# What a dead worker had received is unknown, so its call is charged for at least this much output.
_ORPHAN_TOKENS = 4096


@dataclass(frozen=True)
class Reservation:
    call_id: int
    limit: int
    tightest: CapBalance


@dataclass(frozen=True)
class OverBudget:
    """A cap has refused the call, and the run has been ended."""

    message: str


def reserve(
    session: Session, claim: Claim, model: str, bounds: CallBounds
) -> Reservation | OverBudget | None:
    """Reserve a call against every cap. None means that it must wait, and ask again."""
    teams.require_model(session.get_one(Team, claim.run.team_id), model)
    # An attempt makes one call at a time, so this was reserved in a commit whose answer never reached it.
    session.execute(delete(Call).where(Call.attempt_id == claim.attempt_id, Call.in_flight))
    if not connections.is_free(session, connections.of_model(model)):
        return None
    shared = [*quotas.rooms(session, claim.run.team_id), *batches.rooms(session, claim.run)]
    run, _ = attempts.lock(session, claim.attempt_id)
    caps = [_room(session, run), *shared]
    # A reply that a lowered limit cuts off ends the run, and using the free slots must not make that likelier.
    allowance = allow(as_if_shared_by(USUAL_WIDTH, bounds, caps) if run.uses_free_slots else bounds, caps)
    if allowance.limit is None:
        return None
    if allowance.limit == 0:
        if allowance.tightest.code == batches.CAP:
            batches.mark_spent_out(session, run)
        why = f"the next call could cost {dollars(bounds.usd(bounds.least))} or more"
        return _end(session, run, allowance.tightest, why, bounds.usd(min(bounds.ample, bounds.wanted)))
    call = _add(session, claim, model)
    _write(call, Usage(bounds.input_tokens, allowance.limit, usd=bounds.usd(allowance.limit), estimated=True))
    call.uncertain_usd = _exact(max(0, allowance.limit - _ORPHAN_TOKENS) * bounds.usd_per_output)
    call.in_flight = True
    session.flush()
    return Reservation(call.id, allowance.limit, allowance.tightest)


def settle(session: Session, call_id: int, usage: Usage) -> None:
    """Replace a reservation with what the call cost. A worker that was late corrects `settle_orphan`."""
    run, call = _lock(session, call_id)
    booked = Decimal(0) if call.in_flight else call.usd
    worst = call.usd if call.in_flight else call.usd + call.uncertain_usd
    _write(call, usage)
    call.uncertain_usd = max(Decimal(0), worst - call.usd) if usage.estimated else Decimal(0)
    call.in_flight = False
    _book(session, run, call, call.usd - booked)


def settle_orphan(session: Session, call_id: int) -> None:
    """Charge a dead worker's call for its reserved input, and for output by the time that it ran."""
    run, call = _lock(session, call_id)
    if not call.in_flight:
        return
    ran = session.get_one(Attempt, call.attempt_id).seen_at - call.created_at
    output = max(_ORPHAN_TOKENS, round(ran.total_seconds() * TOKENS_PER_SECOND))
    if output < call.output and call.uncertain_usd:
        unwritten = (call.output - output) / (call.output - _ORPHAN_TOKENS)
        call.output, call.uncertain_usd = output, _exact(float(call.uncertain_usd) * unwritten)
    else:
        call.uncertain_usd = Decimal(0)
    call.usd -= call.uncertain_usd
    call.in_flight = False
    _book(session, run, call, call.usd)


def settle_cut(session: Session, claim: Claim, reservation: Reservation, usage: Usage) -> OverBudget:
    """A reply that was cut off by a lowered output limit is no evidence, so the run cannot go on."""
    settle(session, reservation.call_id, usage)
    why = f"a reply needed more than the {reservation.limit:,} tokens that could be reserved for it"
    run = locks.lock_run(session, claim.run.id)
    if session.get_one(Attempt, claim.attempt_id).ending:
        return OverBudget(why)
    return _end(session, run, reservation.tightest, why)


def orphaned() -> Select[int]:
    """The calls whose worker has had its whole lease to settle them."""
    lapsed = Attempt.ending.is_not(None) & (Attempt.lease_until < func.now())
    return select(Call.id).join(Attempt).where(Call.in_flight, lapsed)


def charge(session: Session, claim: Claim, model: str, usage: Usage, notional: bool) -> bool:
    """Record a call that did not pass the gateway, also after the lease is lost. Returns whether more may follow."""
    batch = next(batches.rooms(session, claim.run), None)
    run = locks.lock_run(session, claim.run.id)
    call = _add(session, claim, model)
    call.notional = notional
    _write(call, usage)
    _book(session, run, call, call.usd)
    if batch and usage.usd >= batch.unspent:
        batches.mark_spent_out(session, run)
        _end(session, run, batch, "its last call has reached it")
        return False
    attempts.enforce_caps(session, run)
    try:
        if not notional:
            quotas.require_left(session, session.get_one(Team, run.team_id))
    except QuotaReached as error:
        if run.state != "done":
            lifecycle.end(session, run, "aborted_budget", Problem(code=error.code, message=str(error)))
        return False
    return run.capped_usd < run.settings.max_usd


def of_run(session: Session, run_id: int) -> float:
    return float(session.scalars(select(Run.usd).where(Run.id == run_id)).one())


def _lock(session: Session, call_id: int) -> tuple[Run, Call]:
    run = locks.lock_run(session, session.scalars(select(Call.run_id).where(Call.id == call_id)).one())
    return run, session.get_one(Call, call_id)


def _room(session: Session, run: Run) -> CapBalance:
    cap = run.settings.max_usd
    running = select(func.count()).where(Step.run_id == run.id, Step.state == "running")
    return CapBalance(
        code="max_usd",
        name=f"its cap of {dollars(cap)}",
        unspent=cap - float(run.capped_usd),
        reserved=quotas.reserved(session, Call.run_id == run.id),
        sharers=max(1, session.scalars(running).one()),
    )


def _end(session: Session, run: Run, room: CapBalance, why: str, call_usd: float = 0) -> OverBudget:
    message = f"The run would pass {room.name}: {why}."
    reason = Problem(code=room.code, message=message)
    if call_usd and room.code == "max_usd":
        reason["call_usd"] = call_usd
    if run.state != "done":
        lifecycle.end(session, run, "aborted_budget", reason)
    return OverBudget(message)


def _add(session: Session, claim: Claim, model: str) -> Call:
    call = Call(team_id=claim.run.team_id, run_id=claim.run.id, attempt_id=claim.attempt_id, model=model)
    session.add(call)
    return call


def _write(call: Call, usage: Usage) -> None:
    call.input, call.output, call.estimated = usage.input, usage.output, usage.estimated
    call.cache_read, call.cache_write = usage.cache_read, usage.cache_write
    call.usd = _exact(usage.usd)


def _exact(usd: float) -> Decimal:
    return Decimal(f"{usd:.9f}")


def _book(session: Session, run: Run, call: Call, usd: Decimal) -> None:
    run.usd += usd
    if call.notional:
        run.notional_usd += usd
    else:
        quotas.book(session, run.team_id, usd)
