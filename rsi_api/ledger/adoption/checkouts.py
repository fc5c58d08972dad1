"""Reviews from the dashboard, which cannot read the checkout and so uses the last surface that the cluster has."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Row, Select, exists, select
from sqlalchemy.orm import Session, aliased

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, cross_checks, gate
from rsi_api.ledger.runs import lifecycle, locks
from rsi_api.ledger.tables import Adoption, Artifact, Run, Step
from rsi_core.errors import Conflict, Refused
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.loading import host_files
from rsi_core.harness.surface import Surface
from rsi_core.runs.registry import kinds_where
from rsi_core.wire.requests import Checkout, ReviewRequest

# Marks a review whose surface was worked out here, and was not sent by the checkout.
_INFERRED = ".inferred"


def destination(session: Session, run: Run, revert: int | None) -> str | None:
    """The checkout that a change goes to. None if it is pushed to a remote."""
    source = run.submission.source
    if not isinstance(source, Checkout):
        return None
    location = adoptions.get(session, run.team_id, revert).checkout if revert else source.location
    if location is None:
        command = f"rsi revert {revert}" if revert else f"rsi adopt --run {run.number}"
        raise Refused(f"The cluster does not know which checkout this is for. Run `{command}` there.")
    return location


def open_review(session: Session, caller: Caller, number: int, request: ReviewRequest) -> Step:
    run = locks.lock_run(session, lifecycle.get(session, caller, number).id)
    label = gate.check_open(session, run, request.label, request.revert)
    if (location := destination(session, run, request.revert)) is None:
        return gate.open_review(session, caller, number, request)
    if is_stale(session, run, label, request.revert):
        raise Conflict(
            "Nothing is approved, since the checkout has changed in a way that the cluster has not seen."
        )
    seen_at, sender, name = _last_sent(session, run, location)
    sent = rsi_hosts.parse_surface(blobs.read(session, sender, name))
    surface = _with_adoptions(session, run, location, sent, seen_at)
    sha = blobs.put_bytes(session, run.team_id, surface.model_dump_json().encode())
    seen = {"checkout": location, "current": sha, **_host_files(session, run, sender, name)}
    step = gate.open_review(session, caller, number, request.model_copy(update=seen))
    blobs.attach(session, run, f"review-{step.spec.label}{_INFERRED}", sha)
    return step


def is_stale(session: Session, run: Run, label: str, revert: int | None) -> bool:
    """Whether the checkout has given up this change's delivery, and has not sent its files since."""
    made = (each for each in reversed(adoptions.of_run(session, run)) if each.label == label)
    last = next((each for each in made if (each.reverts.number if each.reverts else None) == revert), None)
    if last is None or last.state != "abandoned" or last.checkout is None:
        return False
    return bool(last.events[-1].created_at > _last_sent(session, run, last.checkout)[0])


def _with_adoptions(
    session: Session, run: Run, location: str, surface: Surface, seen_at: datetime
) -> Surface:
    """A checkout's surface, with the adoptions that the checkout has got since it was seen, or is about to."""
    addressed = select(Adoption).filter_by(project_id=run.project_id, checkout=location).order_by(Adoption.id)
    made = session.scalars(addressed).all()
    for adoption in made:
        if adoption.delivered and adoption.events[-1].created_at > seen_at:
            surface = surface.apply(CHANGES.validate_json(adoption.changes))
    for changes in (CHANGES.validate_json(each.changes) for each in made if each.state == "issued"):
        # One that no longer fits the files will not be written.
        if all(surface.files.get(change.path) in (change.before, change.after) for change in changes):
            surface = surface.apply(changes)
    return surface


def _host_files(session: Session, run: Run, sender: Run, name: str) -> dict[str, object]:
    """The files of each host that came with the sender's surface of that name, or else with the run."""
    review, _, kind = name.partition(".")
    beside = f"{review}.{host_files.ARTIFACT}" if kind == "current" else host_files.ARTIFACT
    return {
        "host_files": blobs.find(session, sender, beside) or blobs.find(session, run, host_files.ARTIFACT),
        "other_hosts": cross_checks.attached(session, sender, beside)
        or cross_checks.attached(session, run, host_files.ARTIFACT),
    }


def _last_sent(session: Session, run: Run, location: str) -> Row[datetime, Run, str]:
    """When the checkout last sent its surface, and the run and the artifact that hold it."""
    alike = (Run.project_id == run.project_id) & (Run.host == run.host) & (Artifact.run_id == Run.id)
    submitted = select(Run.created_at, Run, Artifact.name).where(
        alike,
        Artifact.name == "surface",
        Run.kind.in_(kinds_where(lambda traits: traits.history)),
        Run.submitted["source"]["location"].astext == location,
    )
    review, mark = "review-" + Step.given["label"].astext, aliased(Artifact)
    reviewed = select(Step.not_before, Run, Artifact.name).where(
        alike,
        Artifact.name == review + ".current",
        Step.run_id == Run.id,
        Step.kind == "review",
        Step.given["checkout"].astext == location,
        ~exists().where(mark.run_id == Run.id, mark.name == review + _INFERRED),
    )
    kept = select(Adoption.created_at, Run, Artifact.name).where(
        alike,
        Artifact.name == "adoption-" + Adoption.number.cast(Artifact.name.type) + ".previous",
        Adoption.run_id == Run.id,
        Adoption.checkout == location,
    )

    def newest(query: Select[datetime, Run, str]) -> Sequence[Row[datetime, Run, str]]:
        return session.execute(query.order_by(query.selected_columns[0].desc()).limit(1)).all()

    # After pruning, only the surfaces that adoptions were made on are left.
    if sent := [*newest(submitted), *newest(reviewed)] or newest(kept):
        return max(sent, key=lambda found: found[0])
    raise Refused("The cluster no longer has that checkout's harness. Use `rsi` in the checkout.")
