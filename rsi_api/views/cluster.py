"""How admins see teams, tokens, queues, workers, model connections and the audit log."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.control import pauses, workers
from rsi_api.ledger.money import connections, quotas
from rsi_api.ledger.runs import claims, locks, steps
from rsi_api.ledger.tables import (
    Attempt,
    AuditEntry,
    Call,
    Connection,
    DailySpend,
    Drain,
    Restriction,
    Run,
    Step,
    Team,
    Token,
    Worker,
)
from rsi_core.wire.administration import (
    AuditView,
    ConnectionView,
    HoldView,
    QueuesView,
    QueueView,
    Scope,
    TeamView,
    TokenView,
    WorkerView,
)


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def is_busy(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(locks.LIVE) | exists().where(steps.ACTIVE))))


def team_views(session: Session) -> list[TeamView]:
    return [team_view(session, team) for team in session.scalars(select(Team).order_by(Team.name))]


def token_views(session: Session, team: str | None) -> list[TokenView]:
    query = select(Token).filter_by(team_id=teams.named(session, team).id) if team else select(Token)
    return [token_view(session, token) for token in session.scalars(query.order_by(Token.id))]


def team_view(session: Session, team: Team) -> TeamView:
    return TeamView(
        team=team.name,
        slots=team.slots,
        running=session.scalars(select(claims.running()).select_from(Team).where(Team.id == team.id)).one(),
        monthly_usd=team.monthly_usd,
        spent_usd=quotas.spent_this_month(session, team.id),
        models=team.models,
        git_hosts=team.git_hosts,
        trusted_repos=team.trusted_repos,
        second_person=team.second_person,
        require_better=team.require_better,
    )


def token_view(session: Session, token: Token) -> TokenView:
    live = select(Run.number).where(Run.token_id == token.id, Run.state != "done").order_by(Run.id)
    return TokenView(
        id=str(token.id),
        team=token.team.name,
        user=token.user_name,
        role=token.role,
        state=token.state,
        expires=stamp(token.expires_at) if token.expires_at else None,
        live_runs=[str(number) for number in session.scalars(live)],
    )


def queues_view(session: Session, scope: Scope) -> QueuesView:
    names, inside = pauses.queues_of(scope), pauses.within(Run, pauses.filters(session, scope))
    ready = Step.state == "ready"
    waited = func.extract("epoch", func.now() - func.min(Step.not_before).filter(ready))
    figures = select(Step.queue, func.count().filter(ready), func.count().filter(~ready), waited)
    figures = figures.join(Run, Run.id == Step.run_id).where(steps.ACTIVE, *inside).group_by(Step.queue)
    by_queue = {row[0]: row[1:] for row in session.execute(figures)}
    offered = session.scalars(select(Worker.slots).where(workers.available())).all()

    def view(queue: str) -> QueueView:
        depth, running, oldest = by_queue.get(queue, (0, 0, None))
        slots = [each[queue] for each in offered if queue in each]
        wait = None if oldest is None else round(max(0, float(oldest)), 1)
        return QueueView(
            queue=queue,
            depth=depth,
            running=running,
            oldest_wait_seconds=wait,
            workers=len(slots),
            slots=sum(slots),
        )

    # A run between two steps of a queue has none in it, but will need it again.
    live = select(func.count()).where(Run.state != "done", pauses.will_need(scope), *inside)
    return QueuesView(
        queues=[view(queue) for queue in names],
        holds=[_restriction_view(restriction) for restriction in pauses.touching(session, scope)],
        live_runs=session.scalars(live).one(),
    )


def _restriction_view(restriction: Restriction) -> HoldView:
    return HoldView(
        queue=restriction.queue,
        mode=restriction.mode,
        team=restriction.team.name if restriction.team else None,
        user=restriction.user_name,
        batch=None if restriction.batch is None else f"b{restriction.batch}",
        by=restriction.placed_by,
        since=stamp(restriction.since),
    )


def worker_views(session: Session) -> list[WorkerView]:
    busy = Counter(session.scalars(select(Attempt.worker).where(Attempt.ending.is_(None))))
    listed = select(Worker, func.now(), exists().where(Drain.worker == Worker.name))
    views = []
    for worker, now, drained in session.execute(listed.order_by(Worker.name, Worker.process)):
        silence = now - worker.seen_at
        view = WorkerView(
            name=worker.name,
            process=worker.process,
            state="working",
            queues=sorted(worker.slots),
            slots=next(
                (n for queue, n in worker.slots.items() if queue != "adopt"), worker.slots.get("adopt", 0)
            ),
            running=busy[worker.process],
            sandbox=worker.sandbox,
            seen_seconds_ago=round(max(0, silence.total_seconds()), 1),
        )
        if silence > workers.SILENCE or worker.leaving:
            view["state"] = "silent" if silence > workers.SILENCE else "leaving"
        elif drained:
            view["state"] = "draining" if view["running"] else "drained"
        views.append(view)
    return views


def connection_views(session: Session) -> list[ConnectionView]:
    called = session.scalars(
        select(Call.model).where(Call.created_at > func.now() - timedelta(days=1)).distinct()
    )
    rows = session.execute(
        select(Connection.name, Connection.max_calls, Connection.resting_until > func.now())
    )
    known = {name: (calls, bool(resting)) for name, calls, resting in rows}
    known = dict.fromkeys(map(connections.of_model, called), (None, False)) | known
    return [
        ConnectionView(
            name=name, max_calls=calls, in_flight=connections.in_flight(session, name), resting=resting
        )
        for name, (calls, resting) in sorted(known.items())
    ]


def audit_views(session: Session, limit: int, before: int | None) -> list[AuditView]:
    query = select(AuditEntry, Team.name).outerjoin(Team).order_by(AuditEntry.id.desc()).limit(limit)
    return [
        AuditView(
            id=str(row.id),
            at=stamp(row.created_at),
            team=team,
            user=row.user_name,
            action=row.action,
            detail=row.detail,
        )
        for row, team in session.execute(query if before is None else query.where(AuditEntry.id < before))
    ]


def totals(session: Session) -> list[dict[str, object]]:
    """Runs by state or outcome, ended attempts by their ending, and dollars by team."""
    standing = func.coalesce(Run.outcome, Run.state)
    queries: list[Select[Any, Any]] = [
        select(standing, func.count()).group_by(standing),
        select(Attempt.ending, func.count()).where(Attempt.ending.is_not(None)).group_by(Attempt.ending),
        select(Team.name, func.sum(DailySpend.usd)).join(DailySpend).group_by(Team.name),
    ]
    return [dict(session.execute(query).all()) for query in queries]
