"""What a page needs to start a run on a remote project."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Candidate, Project, Run
from rsi_core.errors import NotFound
from rsi_core.runs.kinds.diagnostics import ForecastRun
from rsi_core.runs.registry import kinds_where

_OFFERS = 50
_IS_REMOTE = Run.submitted["source"]["type"].astext == "remote"


@dataclass(frozen=True)
class Offer:
    """A candidate that a trial can try."""

    run: int
    label: str
    title: str
    host: str
    fake: bool

    @property
    def name(self) -> str:
        return f"{self.run}:{self.label}"


def last_remote(session: Session, project: Project) -> Run | None:
    """The run that gives the project's address."""
    listed = Run.kind.in_(kinds_where(lambda traits: traits.listed and not traits.made_by))
    query = select(Run).where(Run.project_id == project.id, listed, _IS_REMOTE)
    return session.scalar(query.order_by(Run.id.desc()).limit(1))


def offers(session: Session, project: Project) -> list[Offer]:
    """The candidates that wait for a decision, newest first."""
    query = select(Run, Candidate).join(Candidate, Candidate.run_id == Run.id)
    query = query.where(
        Run.team_id == project.team_id, Run.project_id == project.id, Run.outcome == "pending"
    )
    query = query.where(Candidate.offered, Candidate.standalone | (Candidate.label == Run.selected))
    return [
        Offer(run.number, each.label, each.title or run.submitted["task"], run.host, run.fake_candidates)
        for run, each in session.execute(query.order_by(Run.id.desc(), Candidate.id).limit(_OFFERS))
    ]


def remote(session: Session, project: Project, number: int) -> Run | None:
    query = select(Run).filter_by(team_id=project.team_id, project_id=project.id, number=number)
    return session.scalar(query.where(_IS_REMOTE))


def estimate(session: Session, project: Project, number: int) -> Run:
    run = remote(session, project, number)
    if run is None or not isinstance(run.submission, ForecastRun):
        raise NotFound(f"This project has no estimate {number}.")
    return run


def started(session: Session, estimate: Run) -> int | None:
    """The number of the run that was started from it. That run's key is the estimate's identity."""
    later = (Run.project_id == estimate.project_id) & (Run.id > estimate.id)
    return session.scalar(select(Run.number).where(later, Run.key == estimate.uid.hex).limit(1))
