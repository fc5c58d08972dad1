"""One agent's calls on their way through the gateway: reserve, send, stream back, settle."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import TypeVar

import aiohttp
from aiohttp import web
from sqlalchemy.orm import Session

from rsi_api.ledger import connections, spend, steps
from rsi_api.ledger.spend import OverBudget, Reservation
from rsi_core.errors import OutOfBudget
from rsi_core.masking import mask
from rsi_core.metering.allowance import Ask
from rsi_core.metering.calls import Baseline, ModelCall
from rsi_core.metering.meter import Meter
from rsi_core.transcript import Usage
from rsi_worker import refusals
from rsi_worker.gateway.upstream import Upstream, error_reply, passed_back, retry_after
from rsi_worker.hosts.protocol import Model, Route
from rsi_worker.job import Job

T = TypeVar("T")
# A provider that wants one call to wait for longer has no allowance left, and the run ends resumable.
PATIENCE_SECONDS = 900
_POLL_SECONDS, _LEAST_PAUSE, _LONGEST_BACKOFF = 0.2, 0.5, 60
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    ValueError,
)


class Relay:
    def __init__(self, job: Job, model: Model, route: Route, upstream: Upstream) -> None:
        self._job, self._model, self._route, self._upstream = job, model, route, upstream
        self._previous: Baseline | None = None
        # One call at a time, so that each is settled before the next is bounded by it.
        self._turn = asyncio.Lock()
        self._closed = False
        self._exchange: asyncio.Task[web.StreamResponse] | None = None

    async def close(self, grace: float) -> None:
        """Returns once every reservation is settled."""
        self._closed = True
        if self._exchange and not self._exchange.done():
            await asyncio.wait([self._exchange], timeout=grace)
            self._exchange.cancel()
        async with self._turn:
            pass

    async def forward(self, request: web.Request) -> web.StreamResponse:
        model, route = self._model, self._route
        async with self._turn:
            raw = await request.read()
            call = ModelCall(route.api, raw, model.id, model.max_tokens, limitable=route.limitable)
            ask, waited = call.ask(model.prices, self._previous), 0.0
            while reservation := await self._reserve(request, ask):
                meter = Meter()
                reply, billed = await self._call(request, call.limited_to(reservation.limit), meter)
                usage = meter.usage(model.prices, ask, reservation.limit) if billed else Usage()
                try:
                    if not isinstance(reply, web.Response) or reply.status != 429:
                        return reply
                    # Before the reservation ends, which is when a waiting call would take its place.
                    waited += await self._back_off(reply, waited)
                finally:
                    await self._settle(call, reservation, usage, meter.cut)
        return error_reply(400, "The agent has gone.")

    async def _reserve(self, request: web.Request, ask: Ask) -> Reservation | None:
        """None if the agent has gone."""
        claim, model, waited = self._job.claim, self._model.name, False
        while not self._closed and request.transport:
            with self._job.lease.off_the_clock() if waited else nullcontext():
                await asyncio.sleep(_POLL_SECONDS if waited else 0)
                match await self._ledger(lambda session: spend.reserve(session, claim, model, ask)):
                    case Reservation() as reservation:
                        return reservation
                    case OverBudget(message):
                        raise OutOfBudget(message)
            waited = True
        return None

    async def _call(self, request: web.Request, body: bytes, meter: Meter) -> tuple[web.StreamResponse, bool]:
        """The reply, and whether the provider may bill for it."""
        if self._closed:
            return error_reply(502, "The call was given up."), False
        self._exchange = asyncio.create_task(self._send(request, body, meter))
        await asyncio.wait([self._exchange])
        try:
            reply = self._exchange.result()
        except (aiohttp.ClientError, OSError, ValueError, asyncio.CancelledError) as error:
            failure = error_reply(502, self._masked(f"The provider cannot be reached: {error}"))
            return failure, not isinstance(error, _NEVER_SENT)
        return reply, reply.status == 200

    async def _settle(self, call: ModelCall, reservation: Reservation, usage: Usage, cut: bool) -> None:
        if cut and reservation.limit < call.wanted:
            claim = self._job.claim
            over = await self._ledger(lambda session: spend.settle_cut(session, claim, reservation, usage))
            raise OutOfBudget(over.message)
        await self._ledger(lambda session: spend.settle(session, reservation.call_id, usage))
        if not usage.estimated and (tokens := usage.input + usage.cache_read + usage.cache_write):
            self._previous = Baseline(call.parts, tokens)

    async def _send(self, request: web.Request, body: bytes, meter: Meter) -> web.StreamResponse:
        async with await self._upstream.send(request, body) as answer:
            headers = passed_back(answer.headers)
            if answer.status == 200:
                return await self._stream(request, web.StreamResponse(headers=headers), answer, meter)
            text = ""
            with suppress(aiohttp.ClientError):
                text = (await answer.read()).decode(errors="replace")
            return web.Response(status=answer.status, headers=headers, body=self._masked(text).encode())

    async def _stream(
        self, request: web.Request, reply: web.StreamResponse, answer: aiohttp.ClientResponse, meter: Meter
    ) -> web.StreamResponse:
        """The stream is read to its end even if the agent has gone, since the usage comes last."""

        async def pass_on(lines: bytes) -> None:
            if meter.failed:
                lines = self._masked(lines.decode(errors="replace")).encode()
            with suppress(ConnectionError, RuntimeError):
                await reply.write(lines)

        with suppress(ConnectionError):
            await reply.prepare(request)
        try:
            async for piece in answer.content.iter_any():
                await pass_on(meter.feed(piece))
            await pass_on(meter.finish())
        except aiohttp.ClientError:
            if request.transport:
                request.transport.close()
        return reply

    def _masked(self, error: str) -> str:
        """Providers quote a key or a header that they reject."""
        return mask(error, [*self._job.secrets, *self._route.secrets])

    async def _back_off(self, refusal: web.Response, waited: float) -> float:
        """Have every worker leave the provider alone for as long as it asks. Returns the seconds."""
        # The body is the gateway's own UTF-8, whatever character set the provider's header names.
        said = refusal.body.decode() if isinstance(refusal.body, bytes) else ""
        name = connections.of_model(self._model.name)
        asked = retry_after(refusal.headers)
        pause = max(_LEAST_PAUSE, asked or min(waited + 1, _LONGEST_BACKOFF))
        if (asked is None and refusals.is_exhaustion(said)) or waited + pause > PATIENCE_SECONDS:
            raise refusals.exhausted(self._model.name, f"429 {said}")

        def rest(session: Session) -> None:
            connections.rest(session, name, timedelta(seconds=pause))
            steps.note(session, self._job.run, f"{name} limits the rate of calls, so some had to wait")

        await self._ledger(rest)
        return pause

    async def _ledger(self, transaction: Callable[[Session], T]) -> T:
        return await asyncio.to_thread(self._job.ledger, transaction)
