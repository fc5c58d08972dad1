"""How admins see teams, tokens, model connections and the audit log."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.money import connections, quotas
from rsi_api.ledger.runs import claims, locks, steps
from rsi_api.ledger.storage import usage
from rsi_api.ledger.tables import (
    Attempt,
    AuditEntry,
    Call,
    Connection,
    DailySpend,
    PushedBranch,
    Run,
    Team,
    Token,
)
from rsi_api.views.lists import PAGE, Page
from rsi_core.wire.administration import (
    AuditView,
    ConnectionView,
    TeamView,
    TokenView,
)


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def is_busy(session: Session) -> bool:
    """A pull request that only waits for the end of a rate limit counts too."""
    delayed = exists().where(PushedBranch.pr_state == "opening", PushedBranch.resting_until.is_not(None))
    return bool(session.scalar(select(exists().where(locks.LIVE) | exists().where(steps.ACTIVE) | delayed)))


def team_views(session: Session) -> list[TeamView]:
    return [team_view(session, team) for team in session.scalars(select(Team).order_by(Team.name))]


def teams_page(session: Session, after: str) -> Page[TeamView]:
    found = session.scalars(select(Team).where(Team.name > after).order_by(Team.name).limit(PAGE + 1)).all()
    onward = found[PAGE - 1].name if len(found) > PAGE else None
    return Page([team_view(session, team) for team in found[:PAGE]], onward)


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
        storage_mb=team.storage_mb,
        stored_bytes=usage.of(session, team.id),
        models=team.models,
        git_hosts=team.git_hosts,
        trusted_repos=team.trusted_repos,
        second_person=team.second_person,
        require_better=team.require_better,
        require_trial=team.require_trial,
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
