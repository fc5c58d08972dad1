"""One try at a call: sending it, and reading the provider's whole answer within the time limits."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Literal

import aiohttp
from aiohttp import web

from rsi_core.limits import MAX_TRANSCRIPT_BYTES
from rsi_core.metering.meter import Meter
from rsi_worker.gateway.upstream import Upstream, passed_back

# pi's own default. It applies once a reply has begun, since a local model can read a prompt for longer.
SILENCE_SECONDS = 300
# How long a provider has to close the stream after its last event.
_CLOSING_SECONDS = 2
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    ValueError,
)


@dataclass
class Exchange:
    # The longest wait for a reply to begin, and the longest that it may then take.
    timeout: float
    meter: Meter = field(default_factory=Meter)
    # None if the provider sent no answer at all.
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    seconds: float = 0
    # Why the answer was not read to its end, and the connection's own words for that.
    failure: Literal["unreachable", "dropped", "timed out"] | None = None
    detail: str = ""

    @property
    def text(self) -> str:
        return self.meter.body.decode(errors="replace")

    async def run(self, upstream: Upstream, request: web.Request, body: bytes) -> None:
        sent = time.monotonic()
        try:
            async with asyncio.timeout(self.timeout) as limit, await upstream.send(request, body) as answer:
                self.status, self.headers = answer.status, passed_back(answer.headers)
                await self._read(answer, limit, sent)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if limit.expired():
                self.failure = "timed out"
            else:
                never_sent = self.status is None and isinstance(error, _NEVER_SENT)
                self.failure, self.detail = "unreachable" if never_sent else "dropped", str(error)
        finally:
            self.seconds = time.monotonic() - sent
            self.meter.finish(self.seconds)

    async def _read(self, answer: aiohttp.ClientResponse, limit: asyncio.Timeout, sent: float) -> None:
        """Pings and empty events do not begin a reply, and a trickle of bytes cannot prolong one for ever."""
        meter, finish_by = self.meter, None
        async for piece in answer.content.iter_any():
            meter.feed(piece, time.monotonic() - sent)
            if len(meter.body) > MAX_TRANSCRIPT_BYTES:
                raise ValueError("the reply is too large to hold")
            now = asyncio.get_running_loop().time()
            if meter.output.begun or meter.closed:
                finish_by = finish_by or now + self.timeout
                limit.reschedule(
                    min(finish_by, now + (_CLOSING_SECONDS if meter.closed else SILENCE_SECONDS))
                )
