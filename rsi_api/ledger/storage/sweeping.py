"""Deleting the blobs that no run names, and the pieces that only they needed."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.storage import pieces, usage
from rsi_api.ledger.tables import Artifact, Attempt, Blob, Chunk

# Time for a client to go from uploading a blob to submitting the run that uses it.
UNUSED_GRACE = timedelta(hours=1)
_AT_ONCE = 500
# Uploads wait for a sweep, so it takes trees a few at a time, and ends once it has deleted this many pieces.
_TREES_AT_ONCE, _PIECES_AT_ONCE = 4, 5_000
_UNNAMED = ~exists().where(Artifact.team_id == Blob.team_id, Artifact.sha == Blob.sha)
_OLD = Blob.wanted_at < func.now() - UNUSED_GRACE


def _unused() -> ColumnElement[bool]:
    """A step names what it has saved only when it ends, however long that takes."""
    under_way = (Attempt.team_id == Blob.team_id) & Attempt.ending.is_(None)
    return _OLD & _UNNAMED & ~exists().where(under_way, Attempt.started_at <= Blob.wanted_at)


def teams_due(session: Session) -> Sequence[int]:
    return session.scalars(select(Blob.team_id).where(_unused()).distinct()).all()


def is_any_unnamed(session: Session, team_id: int) -> bool:
    return bool(session.scalar(select(exists().where(Blob.team_id == team_id, _UNNAMED))))


def sweep(session: Session, team_id: int) -> bool:
    """Returns whether more may be due. It deletes nothing while the team uploads, and never waits for that."""
    if not pieces.try_lock_for_releasing(session, team_id):
        return True
    unused = select(Blob.sha, Blob.root).where(Blob.team_id == team_id, _unused()).limit(_AT_ONCE)
    found = session.execute(unused.with_for_update(skip_locked=True)).all()
    whole, trees = [sha for sha, root in found if not root], [sha for sha, root in found if root]
    gone = delete(Blob).where(Blob.team_id == team_id)
    chunks = select(func.sum(func.octet_length(Chunk.data))).where(Chunk.team_id == team_id)
    whole_bytes = session.scalar(chunks.where(Chunk.sha.in_(whole))) or 0
    session.execute(gone.where(Blob.sha.in_(whole)))
    sizes: list[int] = []
    while trees and len(sizes) < _PIECES_AT_ONCE:
        some, trees = trees[:_TREES_AT_ONCE], trees[_TREES_AT_ONCE:]
        roots = session.scalars(gone.where(Blob.sha.in_(some)).returning(Blob.root)).all()
        sizes += pieces.release(session, team_id, filter(None, roots))
    usage.book(session, team_id, -whole_bytes - sum(sizes))
    return bool(trees) or len(found) == _AT_ONCE
