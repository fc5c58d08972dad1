import tempfile
from typing import IO

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from rsi_api.ledger import blobs
from rsi_api.routes.context import Db, Member
from rsi_core.errors import UsageError
from rsi_core.repositories.snapshot import sha_of
from rsi_core.wire.requests import Sha

router = APIRouter(prefix="/blobs", tags=["blobs"])


@router.get("/{sha}/presence")
def presence(db: Db, who: Member, sha: Sha) -> dict[str, bool]:
    """Whether the team has uploaded this content."""
    with db.transaction() as session:
        return {"present": blobs.want(session, who.team_id, sha)}


@router.put("/{sha}")
async def upload(db: Db, who: Member, sha: Sha, request: Request) -> dict[str, bool]:
    """Store the body under its SHA-256."""

    def store(content: IO[bytes]) -> None:
        if sha_of(content) != sha:
            raise UsageError("The upload does not have the hash that it was sent under.")
        with db.transaction() as session:
            blobs.put(session, who.team_id, sha, content)

    with tempfile.SpooledTemporaryFile(blobs.CHUNK_BYTES) as content:
        async for piece in request.stream():
            content.write(piece)
        await run_in_threadpool(store, content)
    return {"present": True}
