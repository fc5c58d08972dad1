"""A run's stored evidence, as text."""

import re

from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.runs import steps, surfaces
from rsi_api.ledger.tables import Run
from rsi_core.errors import NotFound
from rsi_core.evidence.digest import Digest
from rsi_core.harness.diffs import unified
from rsi_core.runs.steps import LoopStep
from rsi_core.text.words import natural
from rsi_core.trajectory import Trajectory
from rsi_core.wire.views import LEVERS, PROBE_ROLES

# Data that steps pass to each other. It is not listed.
_INTERNAL = re.compile(r"[^.]*|(review|adoption)-.*")


def names(session: Session, run: Run) -> list[str]:
    """Each `events` is the host's own output, and the `transcript` beside it is rendered from that."""
    stored = [name for name in blobs.names(session, run) if not _INTERNAL.fullmatch(name)]
    if run.imported:
        return stored
    return sorted(
        [*stored, *(name.replace("events", "transcript") for name in stored if name.endswith("events"))]
    )


def read(session: Session, run: Run, name: str) -> str:
    """A bare label stands for a probe's digest, or for the changes of a search's edit or of an unprobed candidate."""
    if "." not in name:
        candidate = candidates.of_run(session, run).get(name)
        probed = candidate.probed if candidate else run.traits.counts != "candidates"
        is_edit = run.traits.trains and blobs.find(session, run, f"{name}.changes")
        name += ".digest" if probed and not is_edit else ".changes"
    label, _, kind = name.partition(".")
    if name not in names(session, run):
        missing = f'Run {run.number} has nothing named "{name}".'
        if run.pruned:
            raise NotFound(f"{missing} Its evidence was pruned, as keepRuns asks.")
        raise NotFound(missing, terminal=f"`rsi show {run.number}` lists it all.")
    if run.imported:
        return blobs.read(session, run, name).decode()
    if kind == "changes":
        return unified(surfaces.changes(session, run, label))
    if kind.endswith("transcript"):
        return trajectory(session, run, name).transcript()
    data = blobs.read(session, run, name)
    if kind == "digest":
        return Digest.model_validate_json(data).render(label, 2**31)
    return data.decode(errors="replace")


def trajectory(session: Session, run: Run, transcript: str) -> Trajectory:
    stored = blobs.read(session, run, transcript.replace("transcript", "events"))
    return rsi_hosts.events_of(run.host, run.fake).parse(stored)


def by_label(session: Session, run: Run) -> dict[str, list[str]]:
    """The kinds of evidence that each label has, in the order of the run's stages."""
    specs = [dict(spec) for step in steps.of(session, run) if isinstance(spec := step.spec, LoopStep)]
    places = {"untouched": (-1, 0)} | {
        each["label"]: (PROBE_ROLES.index(each["role"]), (None, *LEVERS).index(each["lever"]))
        for each in (run.imported["probes"] if run.imported else specs)
        if each["role"]
    }

    def place(name: str) -> tuple[tuple[int, int], str]:
        return places.get(name.partition(".")[0], (len(PROBE_ROLES), 0)), natural(name)

    groups: dict[str, list[str]] = {}
    for label, _, kind in (name.partition(".") for name in sorted(names(session, run), key=place)):
        groups.setdefault(label, []).append(kind)
    return groups
