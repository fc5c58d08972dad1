"""The audit log. An entry is written in the transaction of the action itself, and can never be changed."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.tables import AuditEntry, Run


def record(session: Session, caller: Caller | None, action: str, detail: Mapping[str, object]) -> None:
    """Without a `caller`, the actor is whoever has the database owner's password."""
    session.add(
        AuditEntry(
            team_id=caller.team_id if caller else None,
            token_id=caller.token_id if caller else None,
            user_name=caller.user if caller else "(database owner)",
            action=action,
            detail=dict(detail),
        )
    )


def on_run(session: Session, caller: Caller, action: str, run: Run, **detail: object) -> None:
    record(
        session,
        caller,
        action,
        {"run": run.number, "project": run.project.key, "owner": run.user_name, **detail},
    )
