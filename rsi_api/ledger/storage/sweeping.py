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
    unused = select(Blob.sha).where(Blob.team_id == team_id, _unused()).limit(_AT_ONCE)
    shas = session.scalars(unused.with_for_update(skip_locked=True)).all()
    chunks = select(func.sum(func.octet_length(Chunk.data))).where(Chunk.team_id == team_id)
    freed = session.scalar(chunks.where(Chunk.sha.in_(shas))) or 0
    roots = session.scalars(
        delete(Blob).where(Blob.team_id == team_id, Blob.sha.in_(shas)).returning(Blob.root)
    )
    freed += pieces.release(session, team_id, filter(None, roots.all()))
    usage.book(session, team_id, -freed)
    return len(shas) == _AT_ONCE
