"""Content-addressed, compressed storage, and the names that runs give to what it holds."""

import hashlib
import io
import zlib
from collections.abc import Iterator, Mapping
from typing import IO

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.storage import pieces, usage
from rsi_api.ledger.tables import Artifact, Blob, Chunk, Run
from rsi_core.errors import NotFound
from rsi_core.limits import MAX_HARNESS_UPLOAD_BYTES, MAX_SNAPSHOT_BYTES, MIB
from rsi_core.repositories.pieces import PREFIX_BYTES, name_of

CHUNK_BYTES = 4 * MIB
_AT_ONCE = 1_000
# Built once, since a step runs them many times, and building takes longer than running.
_WANTED = update(Blob).where(Blob.team_id == bindparam("team"), Blob.sha == bindparam("blob"))
_TOUCH = _WANTED.values(wanted_at=func.now()).returning(Blob.sha).execution_options(dml_strategy="core_only")
_ARTIFACT = insert(Artifact).values(
    {name: bindparam(name) for name in ("team_id", "run_id", "name", "sha", "keep")}
)
_ATTACH = _ARTIFACT.on_conflict_do_update(
    index_elements=["run_id", "name"], set_={"sha": _ARTIFACT.excluded.sha}
)
_NAMED = (Artifact.run_id == bindparam("run")) & (Artifact.name == bindparam("name"))
_FIND = select(Artifact.sha).where(_NAMED)
_CHUNKS = select(Blob.root, Chunk.data).select_from(Artifact).join(Blob).outerjoin(Chunk)
_READ = _CHUNKS.where(_NAMED).order_by(Chunk.position)


def want(session: Session, team_id: int, sha: str) -> bool:
    """Whether the blob is stored. Asking keeps it from being swept for a while."""
    return session.scalar(_TOUCH, {"team": team_id, "blob": sha}) is not None


def put(session: Session, team_id: int, sha: str, content: IO[bytes]) -> int:
    """Store it whole, whatever the team's quota. Returns the bytes added."""
    if want(session, team_id, sha) or not _create(session, team_id, sha, content):
        return 0
    content.seek(0)
    added = 0
    for position, data in _chunks(content):
        session.execute(insert(Chunk).values(team_id=team_id, sha=sha, position=position, data=data))
        added += len(data)
    usage.book(session, team_id, added)
    return added


def _create(session: Session, team_id: int, sha: str, sent: IO[bytes], root: bytes | None = None) -> bool:
    row = insert(Blob).values(team_id=team_id, sha=sha, size=sent.seek(0, io.SEEK_END), root=root)
    return session.scalar(row.on_conflict_do_nothing().returning(Blob.sha)) is not None


def lacking(session: Session, team_id: int, root: bytes, prefixes: bytes, harness: bool) -> list[int] | None:
    """Answer a sender's question about a tree's pieces. None if the team has the whole of it."""
    # Only the first question begins with the root.
    if prefixes.startswith(root[:PREFIX_BYTES]):
        if want(session, team_id, name_of(root)):
            return None
        if not harness:
            usage.require_room(session, team_id)
    return pieces.lacking(session, team_id, prefixes)


def put_tree(session: Session, team_id: int, root: bytes, bundle: IO[bytes], harness: bool) -> int:
    """Store a blob as pieces, and return the bytes added. The quota does not refuse a harness here.

    Raises Conflict if the bundle and the team's other blobs together lack a piece.
    """
    pieces.lock_for_adding(session, team_id)
    if want(session, team_id, sha := name_of(root)):
        return 0
    added = pieces.add(session, team_id, root, bundle)
    _create(session, team_id, sha, bundle, root)
    usage.book(session, team_id, added)
    if not harness or added > MAX_HARNESS_UPLOAD_BYTES:
        usage.require_fit(session, team_id, added)
    return added


def put_bytes(session: Session, team_id: int, data: bytes) -> str:
    sha = hashlib.sha256(data).hexdigest()
    put(session, team_id, sha, io.BytesIO(data))
    return sha


def put_many(session: Session, team_id: int, by_sha: Mapping[str, bytes]) -> int:
    """Like `put`, for thousands of small blobs, which would each take four statements."""
    shas, added = sorted(by_sha), 0
    for batch in (shas[start : start + _AT_ONCE] for start in range(0, len(shas), _AT_ONCE)):
        there = update(Blob).where(Blob.team_id == team_id, Blob.sha.in_(batch))
        session.execute(there.values(wanted_at=func.now()))
        rows = [{"team_id": team_id, "sha": sha, "size": len(by_sha[sha])} for sha in batch]
        new = session.scalars(insert(Blob).on_conflict_do_nothing().returning(Blob.sha), rows)
        chunks = []
        for sha in new.all():
            for position, data in _chunks(io.BytesIO(by_sha[sha])):
                chunks.append({"team_id": team_id, "sha": sha, "position": position, "data": data})
                added += len(data)
        if chunks:
            session.execute(insert(Chunk), chunks)
    usage.book(session, team_id, added)
    return added


def _chunks(content: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    return enumerate(zlib.compress(piece, 1) for piece in iter(lambda: content.read(CHUNK_BYTES), b""))


def copy(
    session: Session, team_id: int, sha: str, out: IO[bytes], most: int = 2 * MAX_SNAPSHOT_BYTES
) -> None:
    """Writes from the start of `out`, so that the transaction can be repeated. `most` bounds a tree's content."""
    out.seek(0)
    if root := session.scalar(select(Blob.root).where(Blob.team_id == team_id, Blob.sha == sha)):
        pieces.copy(session, team_id, root, out, most)
        return
    chunks = select(Chunk.data).where(Chunk.team_id == team_id, Chunk.sha == sha).order_by(Chunk.position)
    for chunk in session.scalars(chunks, execution_options={"yield_per": 2}):
        out.write(zlib.decompress(chunk))


def attach(session: Session, run: Run, name: str, sha: str, keep: bool = False) -> None:
    if not want(session, run.team_id, sha):
        raise NotFound(f"The {name} was not uploaded. Run the command again.")
    row = {"team_id": run.team_id, "run_id": run.id, "name": name, "sha": sha, "keep": keep}
    session.execute(_ATTACH, row, execution_options={"dml_strategy": "raw"})


def names(session: Session, run: Run) -> list[str]:
    return list(
        session.scalars(select(Artifact.name).where(Artifact.run_id == run.id).order_by(Artifact.name))
    )


def find(session: Session, run: Run, name: str) -> str | None:
    return session.scalar(_FIND, {"run": run.id, "name": name})


def of_project(session: Session, run: Run, name: str) -> Iterator[bytes]:
    """Each distinct content that the runs of this run's project keep under a name."""
    kept = select(Artifact.sha).join(Run).where(Run.project_id == run.project_id, Artifact.name == name)
    for sha in session.scalars(kept.distinct()).all():
        copy(session, run.team_id, sha, content := io.BytesIO())
        yield content.getvalue()


def read(session: Session, run: Run, name: str) -> bytes:
    if not (rows := session.execute(_READ, {"run": run.id, "name": name}).all()):
        if run.pruned:
            raise NotFound(f"Run {run.number} has no {name}. Its evidence was pruned, as keepRuns asks.")
        raise NotFound(f"Run {run.number} has no {name}.", terminal=f"See `rsi show {run.number}`.")
    if root := rows[0].root:
        pieces.copy(session, run.team_id, root, content := io.BytesIO(), MAX_HARNESS_UPLOAD_BYTES)
        return content.getvalue()
    # An empty blob has no chunks, and gives one None.
    return b"".join(zlib.decompress(row.data) for row in rows if row.data)
