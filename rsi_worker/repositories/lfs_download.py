"""Downloading the Git LFS objects of a stranger's repository. git-lfs itself cannot be forced through a proxy."""

import asyncio
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

import aiohttp
from pydantic import BaseModel, ValidationError

from rsi_core import atomic
from rsi_core.errors import Forbidden, NotFound, Unavailable
from rsi_core.limits import MIB
from rsi_core.text import one_line
from rsi_git.repository import Pointer
from rsi_worker.gateway.upstream import authorities
from rsi_worker.repositories import anonymous
from rsi_worker.repositories.git import TIMEOUT_SECONDS
from rsi_worker.runtime.job import Job

_LFS_TYPE = "application/vnd.git-lfs+json"
_BATCH, _AT_ONCE, _SILENT_SECONDS = 100, 8, 60


def download(job: Job, top: str, server: str, pointers: Collection[Pointer], store: Path) -> None:
    """Download the missing objects into a repository's Git LFS store."""
    if not (missing := [pointer for pointer in pointers if not _place(store, pointer).exists()]):
        return
    with anonymous.proxy(job, top) as address:
        try:
            asyncio.run(_download_all(job, address, server, missing, store))
        except aiohttp.ClientResponseError as error:
            if error.status in anonymous.LOGIN_STATUSES:
                raise Forbidden(anonymous.NO_LOGIN) from None
            raise Unavailable(f"The server answered with the status {error.status}.") from None
        except ValidationError:
            raise Unavailable("The answer is not that of a Git LFS server.") from None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise Unavailable(f"The download failed: {one_line(str(error), 200) or 'no answer'}.") from None


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None


class _Batch(BaseModel):
    objects: list[_Object]


def _place(store: Path, pointer: Pointer) -> Path:
    return store / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid


async def _download_all(job: Job, proxy: str, server: str, pointers: Sequence[Pointer], store: Path) -> None:
    connector = aiohttp.TCPConnector(limit=_AT_ONCE, ssl=authorities(job.shell))
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    session = aiohttp.ClientSession(connector=connector, timeout=timeout, proxy=proxy, raise_for_status=True)
    async with session, asyncio.timeout(TIMEOUT_SECONDS):
        for start in range(0, len(pointers), _BATCH):
            actions = await _locate(session, server, pointers[start : start + _BATCH])
            await asyncio.gather(*(_save(job, session, action, each, store) for each, action in actions))


async def _locate(
    session: aiohttp.ClientSession, server: str, pointers: Sequence[Pointer]
) -> list[tuple[Pointer, _Action]]:
    """Ask the batch API of Git LFS where to download each object."""
    async with session.post(
        f"{server.rstrip('/')}/objects/batch",
        json={"operation": "download", "transfers": ["basic"], "objects": list(map(asdict, pointers))},
        headers={"Accept": _LFS_TYPE, "Content-Type": _LFS_TYPE},
    ) as response:
        body = b""
        while len(body) < MIB and (piece := await response.content.readany()):
            body += piece
    found = {each.oid: each.actions or {} for each in _Batch.model_validate_json(body).objects}
    if lost := [pointer.oid for pointer in pointers if "download" not in found.get(pointer.oid, {})]:
        raise NotFound(f"It does not offer the object {lost[0][:12]}, which may never have been pushed.")
    return [(pointer, found[pointer.oid]["download"]) for pointer in pointers]


async def _save(
    job: Job, session: aiohttp.ClientSession, action: _Action, pointer: Pointer, store: Path
) -> None:
    (target := _place(store, pointer)).parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    async with session.get(action.href, headers=action.header) as response:
        with atomic.replacing(target) as file:
            while file.tell() <= pointer.size and (piece := await response.content.readany()):
                job.lease.check()
                file.write(piece)
                digest.update(piece)
            if (digest.hexdigest(), file.tell()) != (pointer.oid, pointer.size):
                raise Unavailable(f"It sent other content than the object {pointer.oid[:12]}.")
