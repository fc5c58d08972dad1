"""Submitting a batch of lints. A folder is linted here, and a worker lints a remote."""

import os
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.bulk import gathering
from rsi_cli.project import host, linting, location
from rsi_core.errors import Refused, UsageError
from rsi_core.repositories.repository_list import Row, each_once
from rsi_core.runs.kinds.lint import FINDINGS
from rsi_core.wire.batches import BatchView, Member, NewBatch
from rsi_core.wire.requests import Remote


def submit(file: str) -> tuple[Client, BatchView]:
    rows, client = gathering.read_list(file, has_task=True), Client.connect()
    new = collect(client, rows).model_copy(update={"handoff": client.handoff(), "key": os.urandom(16).hex()})
    return client, client.post("/batches", new.model_dump(), repeatable=True)


def collect(client: Client, rows: Sequence[Row]) -> NewBatch:
    members, left_out = [], []
    for row in each_once(rows):
        try:
            members.append(_remote(row) if gathering.is_remote(row) else _folder(client, row))
        except (UsageError, Refused, PermissionError) as error:
            left_out.append(gathering.left_out(row.repo, error))
    return NewBatch(kind="lint", members=members, left_out=left_out)


def _remote(row: Row) -> Member:
    key, source = location.repository_key(row.repo, Path()), Remote(url=row.repo, ref=row.ref)
    return Member(repo=row.repo, project=key, source=source, host=host.named())


def _folder(client: Client, row: Row) -> Member:
    with chdir(row.repo):
        linted = linting.check(here := location.find())
        name = linted.surfaces[0].host
        return Member(
            repo=row.repo,
            project=here.key,
            source=uploads.send_empty_checkout(client, name),
            host=name,
            findings=uploads.send(client, FINDINGS.dump_json(linted.findings)),
        )
