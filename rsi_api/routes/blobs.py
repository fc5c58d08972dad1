import tempfile
from collections.abc import Callable
from typing import IO

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from rsi_api.ledger import blobs
from rsi_api.ledger.storage import usage
from rsi_api.routes.context import Db, Member, WritableDb
from rsi_core.errors import UsageError
from rsi_core.repositories.snapshot import sha_of
from rsi_core.wire.requests import Sha
from rsi_core.wire.storage import Lacking, Question, Root

router = APIRouter(tags=["blobs"])


@router.get("/blobs/{sha}/presence")
def presence(db: WritableDb, who: Member, sha: Sha) -> dict[str, bool]:
    """Whether the team has uploaded this content."""
    with db.transaction() as session:
        return {"present": blobs.want(session, who.team_id, sha)}


@router.put("/blobs/{sha}")
async def upload(db: Db, who: Member, sha: Sha, request: Request) -> dict[str, bool]:
    """Store the body under its SHA-256."""

    def store(content: IO[bytes]) -> None:
        if sha_of(content) != sha:
            raise UsageError("The upload does not have the hash that it was sent under.")
        with db.transaction() as session:
            usage.require_harness_fit(session, who, blobs.put(session, who.team_id, sha, content))

    return await _receive(request, store)


@router.post("/trees/{root}/lacking")
def lacking(db: Db, who: Member, root: Root, question: Question, harness: bool = False) -> Lacking:
    """Which of a tree's pieces the team has not uploaded."""
    with db.transaction() as session:
        found = blobs.lacking(session, who.team_id, bytes.fromhex(root), question.prefixes, harness)
    return Lacking(lacking=found)


@router.put("/trees/{root}")
async def upload_tree(
    db: Db, who: Member, root: Root, request: Request, harness: bool = False
) -> dict[str, bool]:
    """Store a blob as a tree. The body has the pieces that the team lacks. A harness may pass the quota a little."""

    def store(bundle: IO[bytes]) -> None:
        with db.transaction() as session:
            added = blobs.put_tree(session, who.team_id, bytes.fromhex(root), bundle, harness)
            if harness:
                usage.require_harness_fit(session, who, added)

    return await _receive(request, store)


async def _receive(request: Request, store: Callable[[IO[bytes]], None]) -> dict[str, bool]:
    with tempfile.SpooledTemporaryFile(blobs.CHUNK_BYTES) as content:
        async for piece in request.stream():
            content.write(piece)
        await run_in_threadpool(store, content)
    return {"present": True}
