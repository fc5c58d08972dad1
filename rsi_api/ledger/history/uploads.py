"""Getting an uploaded history ready for its import. None of this adds to a project's ledger."""

import io
from collections import defaultdict
from uuid import UUID

from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.storage import usage
from rsi_api.ledger.tables import Blob
from rsi_core.errors import NotFound, TooLarge
from rsi_core.harness.surface import File
from rsi_core.history import trust
from rsi_core.history.records import VERSION, History, PastAdoption, PastRun, checking, too_large
from rsi_core.limits import MAX_HISTORY_BYTES
from rsi_core.text import storable
from rsi_core.wire.requests import Import

# The hash of each piece, by its run and its name.
Evidence = dict[UUID, dict[str, str]]


def fetch(session: Session, caller: Caller, request: Import) -> bytes:
    if (blob := session.get(Blob, (caller.team_id, request.history))) is None:
        raise NotFound("The history was not uploaded. Run the command again.")
    # Files grow by a third in JSON.
    if blob.size > (most := MAX_HISTORY_BYTES * 3 // 2):
        raise TooLarge(too_large("The upload"))
    blobs.copy(session, caller.team_id, blob.sha, out := io.BytesIO(), most)
    return out.getvalue()


def admit(uploaded: bytes) -> tuple[History, list[str]]:
    """The history without the lessons that trip a scan, and a note on each of those.

    A harmless lesson can trip a scan, and that must not fail the whole import.
    """
    with checking(source := f"The upload, read as a history of version {VERSION},"):
        history = History.model_validate_json(uploaded).checked(source, rsi_hosts.layout_of)
    notes = []
    owners: list[PastRun | PastAdoption] = [*history.runs, *history.adoptions]
    for owner in owners:
        for lesson in list(owner.lessons):
            if objection := trust.objection(lesson):
                owner.lessons.remove(lesson)
                place = owner.entry if isinstance(owner, PastAdoption) else owner.domain
                notes.append(f"a lesson of {place} is left out, because it {objection}")
    return history, notes


def store_evidence(session: Session, caller: Caller, history: History) -> Evidence:
    """If the import then fails, no run names these, and they are swept."""
    evidence: Evidence = defaultdict(dict)
    by_sha = {}
    for run in history.runs:
        for name, text in run.evidence.items():
            file = File(data=storable(text).encode())
            evidence[run.id][name] = sha = file.sha
            by_sha[sha] = file.data
    usage.require_fit(session, caller.team_id, blobs.put_many(session, caller.team_id, by_sha))
    return evidence
