"""One agent's calls on their way through the gateway: reserve, send, stream back, settle."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

import aiohttp
from aiohttp import web
from sqlalchemy.orm import Session

from rsi_api.ledger import connections, spend, steps
from rsi_api.ledger.spend import OverBudget, Reservation
from rsi_core.errors import Exhausted, OutOfBudget
from rsi_core.metering.allowance import Ask
from rsi_core.metering.calls import Baseline, ModelCall
from rsi_core.metering.meter import Meter
from rsi_core.text import one_line
from rsi_core.transcript import Usage
from rsi_worker import refusals
from rsi_worker.gateway.upstream import Upstream, error_reply, passed_on, retry_after
from rsi_worker.hosts.protocol import Model
from rsi_worker.job import Job

T = TypeVar("T")
# A provider that wants one call to wait for longer has no allowance left, and the run ends resumable.
PATIENCE_SECONDS = 900
_POLL_SECONDS, _LEAST_PAUSE, _LONGEST_BACKOFF = 0.2, 0.5, 60
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Relay:
    def __init__(self, job: Job, model: Model, api: str, upstream: Upstream) -> None:
        self._job, self._model, self._api, self._upstream = job, model, api, upstream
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
        async with self._turn:
            call = ModelCall(self._api, await request.read(), self._model.id, self._model.max_tokens)
            ask, waited = call.ask(self._model.prices, self._previous), 0.0
            while reservation := await self._reserve(request, ask):
                reply = await self._pay_for(request, call, ask, reservation)
                if not isinstance(reply, web.Response) or reply.status != 429:
                    return reply
                waited += await self._back_off(reply, waited)
        return error_reply(400, "The agent has gone.")

    async def _reserve(self, request: web.Request, ask: Ask) -> Reservation | None:
        claim, model = self._job.claim, self._model.name
        while not self._closed and request.transport:
            with self._job.lease.off_the_clock():
                match await self._ledger(lambda session: spend.reserve(session, claim, model, ask)):
                    case Reservation() as reservation:
                        return reservation
                    case OverBudget(message):
                        raise OutOfBudget(message)
                await asyncio.sleep(_POLL_SECONDS)
        return None

    async def _pay_for(
        self, request: web.Request, call: ModelCall, ask: Ask, reservation: Reservation
    ) -> web.StreamResponse:
        meter, usage = Meter(), Usage()
        reply: web.StreamResponse = error_reply(502, "The call was given up.")
        if not self._closed:
            self._exchange = asyncio.create_task(
                self._send(request, call.limited_to(reservation.limit), meter)
            )
            await asyncio.wait([self._exchange])
            try:
                reply = self._exchange.result()
                billed = reply.status == 200
            except (aiohttp.ClientError, OSError, ValueError, asyncio.CancelledError) as error:
                reply = error_reply(502, self._job.masked(f"The provider cannot be reached: {error}"))
                billed = not isinstance(error, (*_NEVER_SENT, ValueError))
            if billed:
                usage = meter.usage(self._model.prices, ask, reservation.limit)
        if meter.cut and reservation.limit < call.wanted:
            claim = self._job.claim
            over = await self._ledger(lambda session: spend.settle_cut(session, claim, reservation, usage))
            raise OutOfBudget(over.message)
        await self._ledger(lambda session: spend.settle(session, reservation.call_id, usage))
        if not usage.estimated and (tokens := usage.input + usage.cache_read + usage.cache_write):
            self._previous = Baseline(call.parts, tokens)
        return reply

    async def _send(self, request: web.Request, body: bytes, meter: Meter) -> web.StreamResponse:
        async with await self._upstream.send(request, body) as answer:
            headers = passed_on(answer.headers)
            if answer.status != 200:
                # Providers quote a key that they reject.
                text = self._job.masked(await answer.text(errors="replace"))
                return web.Response(status=answer.status, headers=headers, body=text.encode())
            reply = web.StreamResponse(headers=headers)
            # The stream is read to its end even if the agent has gone, since the usage comes last.
            with suppress(ConnectionError):
                await reply.prepare(request)
            try:
                async for piece in answer.content.iter_any():
                    meter.feed(piece)
                    with suppress(ConnectionError, RuntimeError):
                        await reply.write(piece)
            except aiohttp.ClientError:
                if request.transport:
                    request.transport.close()
            return reply

    async def _back_off(self, refusal: web.Response, waited: float) -> float:
        """Have every worker leave the provider alone for as long as it asks. Returns the seconds."""
        said, name = one_line(refusal.text or "", 300), connections.of_model(self._model.name)
        pause = max(_LEAST_PAUSE, retry_after(refusal.headers) or min(waited + 1, _LONGEST_BACKOFF))
        if refusals.is_exhaustion(said) or waited + pause > PATIENCE_SECONDS:
            raise Exhausted(refusals.exhausted(self._model.name, f"429 {said}"))

        def rest(session: Session) -> None:
            connections.rest(session, name, timedelta(seconds=pause))
            steps.note(session, self._job.run, f"{name} limits the rate of calls, so some had to wait")

        await self._ledger(rest)
        return pause

    async def _ledger(self, transaction: Callable[[Session], T]) -> T:
        return await asyncio.to_thread(self._job.ledger, transaction)
