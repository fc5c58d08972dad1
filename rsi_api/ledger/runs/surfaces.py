"""A run's stored surfaces: its base, and each candidate as the changes to that."""

from sqlalchemy import select
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Candidate, Run
from rsi_core.errors import NotFound
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Change, Surface
from rsi_core.runs.steps import BASE, Edited, Errored


def base(session: Session, run: Run) -> Surface:
    return rsi_hosts.parse_surface(blobs.read(session, run, "surface"))


def changes(session: Session, run: Run, label: str) -> list[Change]:
    if label == BASE:
        return []
    if blobs.find(session, run, f"{label}.changes"):
        return CHANGES.validate_json(blobs.read(session, run, f"{label}.changes"))
    rows = steps.of(session, run)
    editors = {step.spec.label: step for step in rows if step.traits.result is Edited and step.recorded}
    offered = select(Candidate.label).filter_by(run_id=run.id, offered=True).order_by(Candidate.id)
    known = dict.fromkeys([*editors, *session.scalars(offered)])
    if label not in known:
        raise NotFound(
            f'Run {run.number} has no candidate "{label}". Its candidates: {", ".join(known) or "none"}.'
        )
    if label in editors and isinstance(editors[label].result, Errored):
        return changes(session, run, editors[label].spec.surface)
    raise NotFound(f"Run {run.number} has no {label}.changes. Its evidence was pruned, as keepRuns asks.")
