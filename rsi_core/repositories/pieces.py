"""Content as a tree of small pieces, so that two versions share every piece that a change has not touched.

A leaf holds bytes of the content, and any other piece lists its children. A piece's name is its digest, so whoever
has a piece has all that lies below it. docs/explanation/storage.md has the whole design.
"""

import hashlib
import io
import math
import re
import struct
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import IO

from rsi_core.errors import Conflict, UsageError

DIGEST_BYTES = 20
# A question names a piece by the start of its digest. A wrong answer only makes the upload begin again.
PREFIX_BYTES = 6
FAN_OUT = 8
SMALLEST_LIMIT, LARGEST_LIMIT = 1024, 32 * 1024
# An archive adds a header and a path to the part of a file.
MAX_LEAF_BYTES = 2 * LARGEST_LIMIT
# Asking about this many pieces, or sending this many bytes, costs about as much as one more request.
_ASKED_AHEAD, _SENT_UNASKED = 64, 512
_BREAKS = (re.compile(rb"\n+"), re.compile(rb"[,; ]+"))
_CONTEXT_BYTES = 96
# Before each piece of a bundle: whether it is a leaf, and its length.
_FRAME = struct.Struct(">?I")

# A place where content may be cut: its offset, and a rank of 32 bits that depends only on what lies near it.
Site = tuple[int, int]
# Given prefixes end to end, the positions of those that the store lacks. None if it has the whole content.
Ask = Callable[[bytes], Collection[int] | None]


def limit_for(total: int) -> int:
    """The largest leaf for content of this size. A change costs a leaf or two, so a small project needs small ones."""
    return min(max(total // 256, SMALLEST_LIMIT), LARGEST_LIMIT)


def _cuts(sites: Sequence[Site], end: int, limit: int) -> list[int]:
    """The positions of the sites at which parts begin, if any part over the limit is cut at its highest site.

    So a site is taken if the nearest higher ones on its two sides are further apart than the limit. Nothing beyond
    those matters, and a slightly different limit gives nearly the same parts.
    """
    taken, stack = [0], [(math.inf, sites[0][0], 0)]
    for position, (offset, rank) in enumerate([*sites[1:], (end, 2**33)], 1):
        # The golden ratio spreads the cuts evenly among equal ranks.
        height = rank + position * 0.618_033_988_7 % 1
        while stack[-1][0] < height:
            lower = stack.pop()[2]
            if offset - stack[-1][1] > limit:
                taken.append(lower)
        stack.append((height, offset, position))
    return sorted(taken)


def split(data: bytes, limit: int, breaks: Sequence[re.Pattern[bytes]] = _BREAKS) -> list[bytes]:
    """Cut between lines, or failing that between words, or failing that anywhere. There is at least one part."""
    if len(data) <= limit:
        return [data]
    if not breaks:
        return [data[start : start + limit] for start in range(0, len(data), limit)]
    offsets = [0, *map(re.Match.end, breaks[0].finditer(data, 0, len(data) - 1))]
    sites = [(at, zlib.crc32(data[at - _CONTEXT_BYTES if at > _CONTEXT_BYTES else 0 : at])) for at in offsets]
    bounds = [*(offsets[position] for position in _cuts(sites, len(data), limit)), len(data)]
    return [part for start, end in pairwise(bounds) for part in split(data[start:end], limit, breaks[1:])]


def rank_of(data: bytes) -> int:
    return zlib.crc32(data[:_CONTEXT_BYTES])


def _digest(is_leaf: bool, data: bytes) -> bytes:
    return hashlib.sha256(bytes([is_leaf]) + data).digest()[:DIGEST_BYTES]


def name_of(root: bytes) -> str:
    """The content's name as a blob. Other blobs are named by their SHA-256, so none can take its place."""
    return hashlib.blake2b(root, digest_size=32).hexdigest()


@dataclass(frozen=True, slots=True)
class _Node:
    digest: bytes
    rank: int
    children: Sequence["_Node"] = ()
    # Where a leaf lies in the content.
    span: tuple[int, int] = (0, 0)


class Tree:
    """The sender's side."""

    def __init__(self, content: IO[bytes], sites: Sequence[Site]) -> None:
        """The first site, if there is one, is at the content's start."""
        size = content.seek(0, io.SEEK_END)
        self._content, self._is_tiny = content, size <= _SENT_UNASKED
        sites = sites or [(0, 0)]
        starts = [sites[position] for position in _cuts(sites, size, limit_for(size))]
        level = [
            _Node(_digest(True, self._read(start, end)), rank, span=(start, end))
            for (start, rank), (end, _) in pairwise([*starts, (size, 0)])
        ]
        while len(level) > 1:
            cuts = _cuts([(position, node.rank) for position, node in enumerate(level)], len(level), FAN_OUT)
            groups = [level[start:end] for start, end in pairwise([*cuts, len(level)])]
            level = [_Node(_digest(False, _listed(group)), group[0].rank, group) for group in groups]
        self._top = level[0]
        self.root = self._top.digest

    @classmethod
    def of_bytes(cls, data: bytes) -> "Tree":
        sites, offset = [], 0
        for part in split(data, limit_for(len(data))):
            sites.append((offset, rank_of(part)))
            offset += len(part)
        return cls(io.BytesIO(data), sites)

    def send(self, ask: Ask, put: Callable[[IO[bytes]], object]) -> str:
        """Give `put` a bundle of the pieces that the store lacks. Returns the content's name as a blob."""
        if (lacking := self._lacking(_has_nothing if self._is_tiny else ask)) is not None:
            try:
                self._put(lacking, put)
            except Conflict:
                # A piece was freed after the store had said that it was there. A whole bundle relies on none.
                self._put(self._lacking(_has_nothing) or [], put)
        return name_of(self.root)

    def _lacking(self, ask: Ask) -> list[_Node] | None:
        """Ask from the root down, and only below the pieces that are lacking."""
        lacking, level = {}, [self._top]
        while level:
            asked = top = level
            while (below := _below(level)) and len(asked) + len(below) <= _ASKED_AHEAD:
                asked, level = [*asked, *below], below
            if (positions := ask(b"".join(node.digest[:PREFIX_BYTES] for node in asked))) is None:
                return None
            absent, reached = (
                {asked[position].digest for position in positions},
                {node.digest for node in top},
            )
            for node in asked:
                if node.digest in absent and node.digest in reached:
                    lacking[node.digest] = node
                    reached.update(child.digest for child in node.children)
            level = _below([node for node in level if node.digest in lacking])
        # In one order, so that two uploads which share pieces cannot wait for each other.
        return [lacking[digest] for digest in sorted(lacking)]

    def _put(self, nodes: Sequence[_Node], put: Callable[[IO[bytes]], object]) -> None:
        with tempfile.TemporaryFile() as bundle:
            for node in nodes:
                data = _listed(node.children) or zlib.compress(self._read(*node.span), 3)
                bundle.write(_FRAME.pack(not node.children, len(data)) + data)
            put(bundle)

    def _read(self, start: int, end: int) -> bytes:
        self._content.seek(start)
        return self._content.read(end - start)


def _has_nothing(prefixes: bytes) -> range:
    return range(len(prefixes) // PREFIX_BYTES)


def _listed(nodes: Sequence[_Node]) -> bytes:
    return b"".join(node.digest for node in nodes)


def _below(nodes: Sequence[_Node]) -> list[_Node]:
    return list({child.digest: child for node in nodes for child in node.children}.values())


def divided(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


@dataclass(frozen=True, slots=True)
class Piece:
    """As it is received. It has either a leaf's compressed bytes, or children."""

    digest: bytes
    data: bytes | None = None
    children: list[bytes] | None = None


def unbundle(bundle: IO[bytes]) -> Iterator[Piece]:
    """Each digest is worked out here, so a sender cannot put other content under a name."""
    bundle.seek(0)
    try:
        while header := bundle.read(_FRAME.size):
            is_leaf, length = _FRAME.unpack(header)
            if not 0 < length <= 2 * MAX_LEAF_BYTES or len(data := bundle.read(length)) < length:
                raise ValueError("a piece has the wrong length")
            yield _leaf(data) if is_leaf else _branch(data)
    except (struct.error, zlib.error, ValueError) as error:
        raise UsageError(f"The upload is damaged: {error}. Run the command again.") from None


def _leaf(data: bytes) -> Piece:
    content = (stream := zlib.decompressobj()).decompress(data, MAX_LEAF_BYTES)
    if not stream.eof:
        raise ValueError("a piece is cut short or too large")
    return Piece(_digest(True, content), data=data)


def _branch(data: bytes) -> Piece:
    if len(data) % DIGEST_BYTES or len(data) > FAN_OUT * DIGEST_BYTES:
        raise ValueError("a list of pieces has the wrong length")
    return Piece(_digest(False, data), children=divided(data, DIGEST_BYTES))
