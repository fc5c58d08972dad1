"""A project's harness as the cluster last saw it, and the hosts that read each of its files."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Row, case, exists, select
from sqlalchemy.orm import Session, joinedload

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import cross_checks
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Adoption, Artifact, Event, Project, Run
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.layout import HostName, is_within
from rsi_core.harness.loading import host_files
from rsi_core.harness.sharing import archives
from rsi_core.harness.surface import Surface
from rsi_core.limits import MAX_HARNESS_UPLOAD_BYTES
from rsi_core.repositories import snapshot
from rsi_core.runs.registry import kinds_where

HAS_SURFACE = exists().where(Artifact.run_id == Run.id, Artifact.name == "surface")


@dataclass(frozen=True)
class Seen:
    """One host's harness, and the run that brought it."""

    run: Run
    surface: Surface
    # The adoptions that have arrived since: those that `surface` holds, and those that do not fit its files.
    added: list[int] = field(default_factory=list)
    unfitting: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Readers:
    # The hosts whose stored harness has the file.
    known: list[HostName]
    # The hosts without a stored harness that look in its place. A file that the cluster has not seen may hide it.
    likely: list[HostName]


def arrivals(session: Session, project: Project, since: datetime) -> Sequence[Row[datetime, Adoption]]:
    """The adoptions and reverts that were written into a checkout or merged since then, oldest first."""
    arrived = Event.kind == case((Adoption.checkout.is_(None), "live"), else_="delivered")
    query = select(Event.created_at, Adoption).join(Adoption.events).options(joinedload(Adoption.run))
    query = query.where(Adoption.project_id == project.id, Adoption.imported.is_(None), arrived)
    return session.execute(query.where(Event.created_at > since).order_by(Event.id)).all()


def by_host(session: Session, project: Project) -> dict[HostName, Seen]:
    """The newest comes first. A trial is no source, since its baseline may be an old commit's."""
    kinds = [*kinds_where(lambda traits: traits.history), "score"]
    query = select(Run).where(Run.project_id == project.id, Run.kind.in_(kinds), HAS_SURFACE)
    newest = query.order_by(Run.id.desc()).limit(1)
    runs = [run for host in rsi_hosts.HOSTS if (run := session.scalar(newest.where(Run.host == host)))]
    runs.sort(key=lambda run: -run.id)
    found = {run.host: _brought_up_to_date(session, run, surfaces.base(session, run)) for run in runs}
    for run in runs:
        for host, sha in cross_checks.attached(session, run, host_files.ARTIFACT).items():
            is_newer = host not in found or found[host].run.id < run.id
            if is_newer and (surface := _from_archive(session, run, sha)):
                found[host] = _brought_up_to_date(session, run, surface)
    return found


def _from_archive(session: Session, run: Run, sha: str) -> Surface | None:
    """What a checkout has sent for another host that its settings name."""
    blobs.copy(session, run.team_id, sha, archive := io.BytesIO(), MAX_HARNESS_UPLOAD_BYTES)
    archive.seek(0)
    stored = snapshot.content_of(archive, archives.SURFACE)
    return rsi_hosts.parse_surface(stored) if stored else None


def _brought_up_to_date(session: Session, run: Run, surface: Surface) -> Seen:
    added, unfitting = [], []
    location = getattr(run.submission.source, "location", None)
    for _, adoption in arrivals(session, run.project, run.created_at):
        # What went into one checkout is not in another, nor on the remote.
        if adoption.checkout not in (None, location):
            continue
        changes = CHANGES.validate_json(adoption.changes)
        fits = all(surface.files.get(each.path) in (each.before, each.after) for each in changes)
        if fits and adoption.run.host == surface.host:
            surface = surface.apply(changes)
            added.append(adoption.number)
        else:
            unfitting.append(adoption.number)
    return Seen(run, surface, added, unfitting)


def readers(own: Surface, seen: Mapping[HostName, Seen]) -> dict[str, Readers]:
    """For each file of `own` that is a component."""
    loaded = {
        host: {each.surface.real(path) for path in each.surface.files if each.surface.component(path)}
        for host, each in seen.items()
    }
    unseen = [rsi_hosts.layout_of(host) for host in rsi_hosts.HOSTS if host not in seen]

    def of(path: str) -> Readers:
        likely = [
            each.host
            for each in unseen
            if path in each.rules_names
            or each.component(path, each.default_rules)
            or is_within(path, each.borrowed)
        ]
        return Readers([host for host, reals in loaded.items() if own.real(path) in reals], likely)

    return {path: of(path) for path in own.files if own.component(path)}
