"""What runs offer for adoption, whichever step made it."""

from collections.abc import Sequence

from sqlalchemy import case, select, update
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Candidate, Run, Step
from rsi_core.runs import candidates
from rsi_core.text import storable


def add(session: Session, run: Run, step: Step, made: Sequence[candidates.Candidate]) -> None:
    if aims := [each.aim.key for each in made if each.aim]:
        replaced = update(Candidate).where(Candidate.run_id == run.id, Candidate.aim["key"].astext.in_(aims))
        session.execute(replaced.values(offered=False))
    for each in made:
        given = {
            key: storable(value) if isinstance(value, str) else value
            for key, value in each.model_dump().items()
        }
        row = Candidate(team_id=run.team_id, run_id=run.id, step_id=step.id, offered=True, **given)
        if blobs.find(session, run, f"{each.label}.changes"):
            base, changes = surfaces.base(session, run), surfaces.changes(session, run, each.label)
            row.edits = {change.path: base.component(change.path) for change in changes}
        session.add(row)


def of_run(session: Session, run: Run) -> dict[str, Candidate]:
    """By label. Alternatives are in the order of their labels, and of the others the newest step's come first."""
    alternative = case((Candidate.offered & ~Candidate.standalone, Candidate.label))
    order = alternative, Candidate.step_id.desc(), Candidate.id
    rows = session.scalars(select(Candidate).filter_by(run_id=run.id).order_by(*order))
    return {row.label: row for row in rows}


def offered(session: Session, run: Run) -> dict[str, Candidate]:
    return {label: row for label, row in of_run(session, run).items() if row.offered}


def get(session: Session, run: Run, label: str) -> Candidate:
    """For a label that the gate has accepted or an adoption names."""
    return session.scalars(select(Candidate).filter_by(run_id=run.id, label=label)).one()
