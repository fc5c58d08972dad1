"""The pieces that a team's blobs share. No query here looks beyond one team.

A stored piece always has all its children, and a blob or another piece always names it. `add` and `release` keep that
so by never running side by side for one team.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import IO

from sqlalchemy import ARRAY, BindParameter, LargeBinary, any_, delete, func, literal, select, text
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Blob, Piece
from rsi_core.errors import Conflict, TooLarge, UsageError
from rsi_core.repositories.pieces import DIGEST_BYTES, PREFIX_BYTES, unbundle

_LOCK = 0x706965
_AT_ONCE = 256
_MAX_DEPTH = 32
# The API holds the name of each in memory. The largest project has a fraction of this.
_MOST_IN_AN_UPLOAD = 1_000_000
# The least that a piece counts towards a reader's limit, which also ends a walk through endless empty leaves.
_LEAST_BYTES = 256
_SIZE = f"{DIGEST_BYTES} + coalesce(octet_length(data), {DIGEST_BYTES} * cardinality(children))"


def _each(joined: str, size: int) -> str:
    """SQL that divides bytes into rows. The driver sends an array of bytes as text, at well over twice the size."""
    return f"SELECT substr({joined}, at, {size}) AS part FROM generate_series(1, length({joined}), {size}) at"


_LACKING = text(
    f"""SELECT (at - 1) / {PREFIX_BYTES}
    FROM generate_series(1, length(:prefixes), {PREFIX_BYTES}) at, substr(:prefixes, at, {PREFIX_BYTES}) prefix
    WHERE prefix IS DISTINCT FROM (
        SELECT substr(digest, 1, {PREFIX_BYTES}) FROM pieces
        WHERE team_id = :team AND digest >= prefix ORDER BY digest LIMIT 1
    )"""
)
_ADD = text(
    f"""WITH added AS (
        INSERT INTO pieces (team_id, digest, data, children)
        SELECT :team, substr(:joined, start + 1, {DIGEST_BYTES}), CASE WHEN is_leaf THEN body END,
            CASE WHEN NOT is_leaf THEN ARRAY({_each("body", DIGEST_BYTES)}) END
        FROM unnest(CAST(:starts AS int[]), CAST(:sizes AS int[]), CAST(:leaves AS bool[])) sent(start, size, is_leaf),
            substr(:joined, start + 1 + {DIGEST_BYTES}, size) body
        ON CONFLICT DO NOTHING RETURNING {_SIZE} AS size
    ) SELECT coalesce(sum(size), 0) FROM added"""
)
_HELD = text(
    f"SELECT count(*) FROM pieces WHERE team_id = :team AND digest = ANY(ARRAY({_each(':digests', DIGEST_BYTES)}))"
)


def _array(values: Iterable[bytes]) -> BindParameter[Sequence[bytes]]:
    return literal(list(values), ARRAY(LargeBinary))


def lacking(session: Session, team_id: int, prefixes: bytes) -> list[int]:
    """The positions of the prefixes with which no stored digest begins."""
    return list(session.scalars(_LACKING, {"team": team_id, "prefixes": prefixes}))


def lock_for_adding(session: Session, team_id: int) -> None:
    session.execute(select(func.pg_advisory_xact_lock_shared(_LOCK << 32 | team_id)))


def try_lock_for_releasing(session: Session, team_id: int) -> bool:
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock(_LOCK << 32 | team_id))))


def add(session: Session, team_id: int, root: bytes, bundle: IO[bytes]) -> int:
    """Returns the bytes added. The caller has the lock for adding, and makes a blob with this root."""
    sent, named, added, pieces = set[bytes](), {root}, 0, unbundle(bundle)
    while batch := list(islice(pieces, _AT_ONCE)):
        sent.update(piece.digest for piece in batch)
        named.update(child for piece in batch for child in piece.children or ())
        if max(len(sent), len(named)) > _MOST_IN_AN_UPLOAD:
            raise TooLarge(f"The upload has more than {_MOST_IN_AN_UPLOAD:,} pieces.")
        bodies = [piece.data or b"".join(piece.children or ()) for piece in batch]
        values = {
            "team": team_id,
            "joined": b"".join(piece.digest + body for piece, body in zip(batch, bodies, strict=True)),
            "starts": [0, *accumulate(DIGEST_BYTES + len(body) for body in bodies[:-1])],
            "sizes": [len(body) for body in bodies],
            "leaves": [piece.children is None for piece in batch],
        }
        added += session.scalars(_ADD, values).one()
    if sent - named:
        raise UsageError("The upload has pieces that are no part of its content. Run the command again.")
    if session.scalar(_HELD, {"team": team_id, "digests": b"".join(named - sent)}) != len(named - sent):
        raise Conflict("The upload leaves out pieces that the cluster does not have. Send them too.")
    return added


def copy(session: Session, team_id: int, root: bytes, out: IO[bytes], most: int) -> None:
    """Write the content. A few pieces can name each other often enough to fill any disk, so it stops at `most`."""
    for leaf in _leaves(session, team_id, [root], _MAX_DEPTH):
        most -= max(out.write(zlib.decompress(leaf)), len(leaf), _LEAST_BYTES)
        if most < 0:
            raise TooLarge("The upload is larger than the limit for its kind.")


def _leaves(session: Session, team_id: int, digests: Sequence[bytes], depth: int) -> Iterator[bytes]:
    if not depth:
        raise UsageError("The upload's pieces are nested too deeply.")
    for batch in (digests[start : start + _AT_ONCE] for start in range(0, len(digests), _AT_ONCE)):
        query = select(Piece.digest, Piece.data, Piece.children).where(Piece.team_id == team_id)
        rows = {row.digest: row for row in session.execute(query.where(Piece.digest == any_(_array(batch))))}
        if any(row.children for row in rows.values()):
            below = [child for digest in batch for child in rows[digest].children or [digest]]
            yield from _leaves(session, team_id, below, depth - 1)
        else:
            yield from (rows[digest].data for digest in batch)


def release(session: Session, team_id: int, roots: Iterable[bytes]) -> list[int]:
    """Delete the pieces that only these roots needed, and return their sizes.

    The caller has the lock, and has deleted the roots' blobs. A piece is looked at again whenever one of its parents
    goes, so the order does not matter.
    """
    doubtful, sizes, own = set(roots), [], Piece.team_id == team_id
    while batch := set(islice(doubtful, _AT_ONCE)):
        doubtful -= batch
        listed = select(func.unnest(Piece.children)).where(own, Piece.children.overlap(_array(batch)))
        rooted = select(Blob.root).where(Blob.team_id == team_id, Blob.root == any_(_array(batch)))
        unused = batch.difference(session.scalars(listed.union(rooted)))
        gone = delete(Piece).where(own, Piece.digest == any_(_array(unused)))
        for children, size in session.connection().execute(gone.returning(Piece.children, text(_SIZE))):
            doubtful.update(children or ())
            sizes.append(size)
    return sizes
