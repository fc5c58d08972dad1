"""What the API is asked about uploads and a team's storage, and what it answers."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from rsi_core.record import Record

# The digest of a tree's root, in hexadecimal.
Root = Annotated[str, Field(pattern="^[0-9a-f]{40}$")]


class Question(Record):
    # The first six bytes of each piece's digest, end to end, in base64.
    prefixes: bytes


class Lacking(TypedDict):
    # Positions in the question. None if the team has the whole content.
    lacking: list[int] | None


class Freeing(Record):
    keep_runs: Annotated[int, Field(ge=0, lt=2**31)]


class StorageView(TypedDict):
    stored_bytes: int
    storage_mb: int | None


class Freed(StorageView):
    pruned_runs: int
    # Whether blobs that no run names are left: used in the last hour or during a running step, or too many for now.
    frees_more: bool
