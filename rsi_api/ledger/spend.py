"""Money, call by call."""

from decimal import Decimal

from sqlalchemy.orm import Session

from rsi_api.ledger import attempts, locks
from rsi_api.ledger.attempts import Claim
from rsi_api.ledger.tables import Call
from rsi_core.transcript import Usage


def charge(session: Session, claim: Claim, model: str, usage: Usage) -> bool:
    """Record a call, also one of an attempt that has lost its lease. Returns whether the run may spend more."""
    run = locks.lock_run(session, claim.run.id)
    usd = Decimal(f"{usage.usd:.9f}")
    session.add(
        Call(
            team_id=run.team_id,
            run_id=run.id,
            attempt_id=claim.attempt_id,
            model=model,
            input=usage.input,
            output=usage.output,
            cache_read=usage.cache_read,
            cache_write=usage.cache_write,
            usd=usd,
            estimated=usage.estimated,
        )
    )
    run.usd += usd
    attempts.enforce_caps(session, run)
    return run.usd < run.settings.max_usd
