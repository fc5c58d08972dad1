"""A run's stored evidence, as text."""

import re

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Run
from rsi_core.errors import NotFound
from rsi_core.evidence.digest import Digest
from rsi_core.evidence.trajectory import Trajectory
from rsi_core.harness.diffs import unified

# What steps pass to each other, and nobody reads.
_INTERNAL = re.compile(r"[^.]*|(review|adoption)-.*")


def names(session: Session, run: Run) -> list[str]:
    """Each `events` is the host's own output, and `transcript` is the same for reading."""
    stored = [name for name in blobs.names(session, run) if not _INTERNAL.fullmatch(name)]
    if run.imported:
        return stored
    return sorted(
        [*stored, *(name.replace("events", "transcript") for name in stored if name.endswith("events"))]
    )


def read(session: Session, run: Run, name: str) -> str:
    """A probe's bare label stands for its digest, and that of a reflection's candidate for its changes."""
    name = name if "." in name else f"{name}.{'changes' if run.kind == 'reflect' else 'digest'}"
    label, _, kind = name.partition(".")
    if name not in names(session, run):
        why = (
            "Its evidence was pruned, as keepRuns asks"
            if run.pruned
            else f"`rsi show {run.number}` lists it all"
        )
        raise NotFound(f'Run {run.number} has nothing named "{name}". {why}.')
    if run.imported:
        return blobs.read(session, run, name).decode()
    if kind == "changes":
        return unified(surfaces.changes(session, run, label))
    data = blobs.read(session, run, name.replace("transcript", "events"))
    if kind == "digest":
        return Digest.model_validate_json(data).render(label, 2**31)
    return Trajectory.parse(data).markdown() if kind.endswith("transcript") else data.decode(errors="replace")
