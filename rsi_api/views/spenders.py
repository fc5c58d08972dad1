"""Who is spending, how fast, and how to stop each."""

import shlex
from datetime import timedelta
from typing import Any

from sqlalchemy import Text, cast, func, literal, select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Call, Run, Team
from rsi_core.wire.administration import Grouping, Spender

PACE = timedelta(minutes=5)
_KEYS: dict[Grouping, list[Any]] = {
    "team": [Team.name],
    "user": [Team.name, Run.user_name],
    "batch": [Team.name, literal("b") + cast(Run.batch, Text)],
    "run": [Team.name, Run.number],
    "model": [Call.model],
}


def spenders(session: Session, since: timedelta, by: Grouping, limit: int) -> list[Spender]:
    def total(*where: Any) -> Any:
        return func.coalesce(func.sum(Call.usd).filter(*where), 0)

    pace, keys = min(PACE, since), _KEYS[by]
    usd, recent = func.sum(Call.usd), total(Call.created_at > func.now() - pace)
    query = (
        select(usd, total(Call.notional), func.count(), recent, func.bool_or(Run.state != "done"), *keys)
        .select_from(Call)
        .join(Run, Run.id == Call.run_id)
        .join(Team, Team.id == Call.team_id)
        .where(~Call.in_flight, Call.created_at > func.now() - since, keys[-1].is_not(None))
    )
    return [
        Spender(
            name="/".join(map(str, key)),
            usd=float(spent),
            notional_usd=float(notional),
            calls=calls,
            usd_per_hour=float(lately) * (timedelta(hours=1) / pace),
            stop=shlex.join(["rsi", "admin", *_stop(by, list(map(str, key)))])
            if live or by != "run"
            else None,
        )
        for spent, notional, calls, lately, live, *key in session.execute(
            query.group_by(*keys).order_by(usd.desc()).limit(limit)
        )
    ]


def _stop(by: Grouping, key: list[str]) -> list[str]:
    match by:
        case "model":
            return ["model", "limit", key[0].partition("/")[0], "--calls", "0"]
        case "run":
            return ["abort", *key]
        case "team":
            return ["queue", "stop", "--team", key[0]]
    return ["queue", "stop", "--team", key[0], f"--{by}", key[1]]
