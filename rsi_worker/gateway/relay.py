"""One agent's calls on their way through the gateway: reserve, send, settle, and repeat what failed."""

import asyncio
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from typing import ParamSpec, TypeVar

from aiohttp import web

from rsi_api.ledger.database import Transaction
from rsi_api.ledger.money import connections, spend
from rsi_api.ledger.money.spend import OverBudget, Reservation
from rsi_core.errors import OutOfBudget
from rsi_core.metering.allowance import CallBounds
from rsi_core.metering.calls import Baseline, ModelCall
from rsi_core.text.masking import mask
from rsi_core.trajectory import Usage
from rsi_hosts.protocol import Model, Route
from rsi_worker.gateway import faults
from rsi_worker.gateway.downstream import error_reply
from rsi_worker.gateway.exchange import Exchange
from rsi_worker.gateway.faults import Fault, Kind
from rsi_worker.gateway.retries import Retries
from rsi_worker.gateway.upstream import Upstream
from rsi_worker.runtime.clock import agents_share
from rsi_worker.runtime.job import Job

P = ParamSpec("P")
T = TypeVar("T")
_POLL_SECONDS = 0.2


class Relay:
    def __init__(self, job: Job, model: Model, route: Route, upstream: Upstream) -> None:
        self._job, self._model, self._route, self._upstream = job, model, route, upstream
        self._previous: Baseline | None = None
        # One call at a time, so that each is settled before the next is bounded by it.
        self._turn = asyncio.Lock()
        self._closed = False
        self._sending: asyncio.Task[None] | None = None
        self.usd = 0.0
        # The calls that got a whole reply, without the tries that broke.
        self.answered: list[Usage] = []

    async def close(self, grace: float) -> None:
        """Returns once every reservation is settled."""
        self._closed = True
        if self._sending and not self._sending.done():
            await asyncio.wait([self._sending], timeout=grace)
            self._sending.cancel()
        async with self._turn:
            pass

    async def forward(self, request: web.Request) -> web.Response:
        """Raises Unavailable or Exhausted if the provider keeps failing."""
        model, route = self._model, self._route
        async with self._turn:
            raw = await request.read()
            call = ModelCall(route.api, raw, model.id, model.max_tokens, limitable=route.limitable)
            with self._job.lease.timeout_clock.paused():
                return await self._repeat(request, call)

    async def _repeat(self, request: web.Request, call: ModelCall) -> web.Response:
        """The agent sees only a whole reply, so it does not notice that a broken call is made again."""
        model = self._model
        bounds, likely_input = call.bounds(model.prices, self._previous), call.likely_input(self._previous)
        retries, pause, charged = Retries(model.name, bool(self.answered)), 0.0, False
        while reservation := await self._reserve(request, bounds, pause):
            exchange = await self._send(request, call.limited_to(reservation.limit))
            fault, usage = faults.diagnose(exchange), Usage()
            if not faults.is_free(exchange):
                usage = exchange.meter.usage(model.prices, likely_input, reservation.limit)
                if charged and fault and usage.estimated and not exchange.meter.output.generating:
                    # A provider that keeps failing before any output is unlikely to bill the prompt each time.
                    usage = Usage(output=usage.output, estimated=True)
                    usage = replace(usage, usd=model.prices.usd(usage))
                charged = True
                self.usd += usage.usd
            if fault is None:
                await self._accept(call, reservation, usage, exchange)
                return self._reply(exchange)
            try:
                if not self._closed:
                    fault = replace(fault, cause=self._masked(fault.cause), said=self._masked(fault.said))
                    if fault.kind is Kind.RATE_LIMITED and self._job.run.uses_free_slots:
                        retries.notice_spend(await self._ledger(spend.of_run, self._job.run.id))
                    pause = retries.pause_after(
                        fault, exchange.seconds, paid=exchange.meter.output.generating
                    )
                    # Announce the pause before settling, or a waiting call would start at once.
                    await self._announce(fault, pause)
            finally:
                await self._settle(reservation, usage)
        return error_reply(400, "The agent has gone.")

    async def _reserve(self, request: web.Request, bounds: CallBounds, pause: float) -> Reservation | None:
        """Waits for `pause` seconds, and then until the call fits. None if the agent has gone."""
        claim, model = self._job.claim, self._model.name
        not_before, waiting = time.monotonic() + pause, pause > 0
        while not self._closed and request.transport:
            with self._job.lease.off_the_clock() if waiting else nullcontext():
                await asyncio.sleep(_POLL_SECONDS if waiting else 0)
                if time.monotonic() < not_before:
                    continue
                match await self._ledger(spend.reserve, claim, model, bounds):
                    case Reservation() as reservation:
                        return reservation
                    case OverBudget(message):
                        raise OutOfBudget(message)
            waiting = True
        return None

    async def _send(self, request: web.Request, body: bytes) -> Exchange:
        """The answer is read to its end even if the agent has gone, since the usage comes last."""
        exchange = Exchange(self._job.timeout)
        if self._closed:
            return replace(exchange, failure="unreachable")
        self._sending = asyncio.create_task(exchange.run(self._upstream, request, body))
        with suppress(asyncio.CancelledError):
            await self._sending
        return exchange

    async def _accept(
        self, call: ModelCall, reservation: Reservation, usage: Usage, exchange: Exchange
    ) -> None:
        job = self._job
        if exchange.meter.cut and reservation.limit < call.wanted:
            over = await self._ledger(spend.settle_cut, job.claim, reservation, usage)
            raise OutOfBudget(over.message)
        await self._settle(reservation, usage)
        self.answered.append(usage)
        job.lease.timeout_clock.add(agents_share(exchange.seconds, usage.output, job.timeout))
        cached = usage.cache_read + usage.cache_write
        if not usage.estimated and (tokens := usage.input + cached):
            self._previous = Baseline(call.parts, tokens, cached > 0)

    async def _settle(self, reservation: Reservation, usage: Usage) -> None:
        await self._ledger(spend.settle, reservation.call_id, usage)

    def _reply(self, exchange: Exchange) -> web.Response:
        failed = exchange.status != 200 or exchange.meter.error is not None
        body = self._masked(exchange.text).encode() if failed else bytes(exchange.meter.body)
        return web.Response(status=exchange.status or 502, headers=exchange.headers, body=body)

    def _masked(self, error: str) -> str:
        """Providers quote a key or a header that they reject."""
        return mask(error, [*self._job.secrets, *self._route.secrets])

    async def _announce(self, fault: Fault, pause: float) -> None:
        """Note the cause on the run. If the provider is overloaded, every worker pauses its calls to it."""
        name = connections.of_model(self._model.name)
        overloaded = fault.kind in (Kind.RATE_LIMITED, Kind.OVERLOADED)
        effect = "some had to wait" if fault.kind is Kind.RATE_LIMITED else "the call was made again"
        rest = timedelta(seconds=pause) if overloaded else None
        note = f"{name} {fault.cause}, so {effect}"
        await self._ledger(connections.report_fault, self._job.run, name, note, rest)

    async def _ledger(self, transaction: Transaction[P, T], *args: P.args, **options: P.kwargs) -> T:
        return await asyncio.to_thread(lambda: self._job.ledger(transaction, *args, **options))
