"""Content-addressed, compressed storage, and the names that runs give to what it holds."""

import hashlib
import io
import zlib
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import IO

from sqlalchemy import delete, exists, func, select, tuple_, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Artifact, Blob, Chunk, Run
from rsi_core.errors import NotFound
from rsi_core.limits import MIB

CHUNK_BYTES = 4 * MIB
_AT_ONCE = 1_000
# Time for a client to go from uploading a blob to submitting the run that uses it.
UNUSED_GRACE = timedelta(hours=1)


def want(session: Session, team_id: int, sha: str) -> bool:
    """Whether the blob is stored. Asking keeps it from being swept for a while."""
    touch = update(Blob).where(Blob.team_id == team_id, Blob.sha == sha).values(wanted_at=func.now())
    return session.scalar(touch.returning(Blob.sha)) is not None


def put(session: Session, team_id: int, sha: str, content: IO[bytes]) -> None:
    row = insert(Blob).values(team_id=team_id, sha=sha, size=content.seek(0, io.SEEK_END))
    if want(session, team_id, sha) or not session.scalar(row.on_conflict_do_nothing().returning(Blob.sha)):
        return
    content.seek(0)
    for position, data in _chunks(content):
        session.execute(insert(Chunk).values(team_id=team_id, sha=sha, position=position, data=data))


def put_bytes(session: Session, team_id: int, data: bytes) -> str:
    sha = hashlib.sha256(data).hexdigest()
    put(session, team_id, sha, io.BytesIO(data))
    return sha


def put_many(session: Session, team_id: int, by_sha: Mapping[str, bytes]) -> None:
    """For thousands of small blobs, which would each take three statements."""
    shas = sorted(by_sha)
    for batch in (shas[start : start + _AT_ONCE] for start in range(0, len(shas), _AT_ONCE)):
        there = update(Blob).where(Blob.team_id == team_id, Blob.sha.in_(batch))
        session.execute(there.values(wanted_at=func.now()))
        rows = [{"team_id": team_id, "sha": sha, "size": len(by_sha[sha])} for sha in batch]
        if chunks := [
            {"team_id": team_id, "sha": sha, "position": position, "data": data}
            for sha in session.scalars(insert(Blob).on_conflict_do_nothing().returning(Blob.sha), rows)
            for position, data in _chunks(io.BytesIO(by_sha[sha]))
        ]:
            session.execute(insert(Chunk), chunks)


def _chunks(content: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    return enumerate(zlib.compress(piece, 1) for piece in iter(lambda: content.read(CHUNK_BYTES), b""))


def copy(session: Session, team_id: int, sha: str, out: IO[bytes]) -> None:
    """Writes from the start of `out`, so that the transaction can be repeated."""
    out.seek(0)
    pieces = select(Chunk.data).where(Chunk.team_id == team_id, Chunk.sha == sha).order_by(Chunk.position)
    for piece in session.scalars(pieces, execution_options={"yield_per": 2}):
        out.write(zlib.decompress(piece))


def attach(session: Session, run: Run, name: str, sha: str, keep: bool = False) -> None:
    if not want(session, run.team_id, sha):
        raise NotFound(f"The {name} was not uploaded. Run the command again.")
    row = insert(Artifact).values(team_id=run.team_id, run_id=run.id, name=name, sha=sha, keep=keep)
    session.execute(row.on_conflict_do_update(index_elements=["run_id", "name"], set_={"sha": sha}))


def names(session: Session, run: Run) -> list[str]:
    return list(
        session.scalars(select(Artifact.name).where(Artifact.run_id == run.id).order_by(Artifact.name))
    )


def find(session: Session, run: Run, name: str) -> str | None:
    return session.scalar(select(Artifact.sha).where(Artifact.run_id == run.id, Artifact.name == name))


def read(session: Session, run: Run, name: str) -> bytes:
    named = select(Chunk.data).select_from(Artifact).where(Artifact.run_id == run.id, Artifact.name == name)
    # An empty blob has no chunks, and gives one None.
    stored = named.outerjoin(Chunk, (Chunk.team_id == Artifact.team_id) & (Chunk.sha == Artifact.sha))
    if not (pieces := session.scalars(stored.order_by(Chunk.position)).all()):
        why = "Its evidence was pruned, as keepRuns asks" if run.pruned else f"See `rsi show {run.number}`"
        raise NotFound(f"Run {run.number} has no {name}. {why}.")
    return b"".join(map(zlib.decompress, filter(None, pieces)))


def sweep(session: Session) -> None:
    """Delete the blobs that no run names."""
    named = exists().where(Artifact.team_id == Blob.team_id, Artifact.sha == Blob.sha)
    unused = select(Blob.team_id, Blob.sha).where(Blob.wanted_at < func.now() - UNUSED_GRACE, ~named)
    batch = unused.limit(500).with_for_update(skip_locked=True)
    session.execute(delete(Blob).where(tuple_(Blob.team_id, Blob.sha).in_(batch)))
