"""A run's stored surfaces: its base, and each candidate as the changes to that."""

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs, steps
from rsi_api.ledger.tables import Run
from rsi_core.diffs import CHANGES
from rsi_core.errors import NotFound
from rsi_core.steps import BASE, Errored
from rsi_core.surface import Change, Surface


def base(session: Session, run: Run) -> Surface:
    return Surface.model_validate_json(blobs.read(session, run, "surface"))


def changes(session: Session, run: Run, label: str) -> list[Change]:
    if label == BASE:
        return []
    editors = [
        step for step in steps.of(session, run) if step.kind in ("propose", "compose") and step.recorded
    ]
    editor = next((step for step in editors if step.spec.label == label), None)
    if editor is None:
        labels = ", ".join(step.spec.label for step in editors) or "none"
        raise NotFound(f'Run {run.number} has no candidate "{label}". Its candidates: {labels}.')
    if isinstance(editor.result, Errored):
        return changes(session, run, editor.spec.surface)
    return CHANGES.validate_json(blobs.read(session, run, f"{label}.changes"))
