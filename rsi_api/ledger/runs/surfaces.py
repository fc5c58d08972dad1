"""A run's stored surfaces: its base, and each candidate as the changes to that."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Candidate, Run
from rsi_core.errors import NotFound, Refused, UsageError
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Change, Surface
from rsi_core.pruning import keeping, removal
from rsi_core.runs.steps import BASE, Edited, Errored
from rsi_core.wire.requests import Place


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


def is_removal(session: Session, run: Run, label: str) -> bool:
    """Whether all that the candidate does is to cut parts."""
    return bool(blobs.find(session, run, removal.cut_of(label)))


def kept(session: Session, run: Run, label: str, places: Sequence[Place]) -> keeping.Kept:
    """A candidate's changes, without its cuts of the parts at these places."""
    whole = changes(session, run, label)
    if not places:
        return keeping.Kept([], whole)
    if not is_removal(session, run, label):
        raise UsageError(
            f"{label} of run {run.number} is not from `rsi prune`, so it has no parts to keep.",
            terminal="Leave out --keep.",
        )
    cut = removal.CUT.validate_json(blobs.read(session, run, removal.cut_of(label)))
    if not (found := keeping.keep(base(session, run), cut, places)).changes:
        raise Refused(
            f"That keeps every part that {label} cuts, so nothing changes.",
            terminal=f"`rsi decline {run.number}` closes the run.",
            page="Keep fewer, or decline the run.",
        )
    return found
