"""The model gateway. An agent holds a token for one attempt and one model; the real key stays here."""

import asyncio
import hmac
import socket
import threading
from concurrent.futures import Future
from typing import Self
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from rsi_core.errors import Exhausted, Invalid, Unavailable
from rsi_core.limits import MAX_TRANSCRIPT_BYTES
from rsi_core.metering.calls import PATHS
from rsi_core.trajectory import Usage
from rsi_hosts.protocol import Model, Route
from rsi_worker.gateway.downstream import error_reply, kept_alive, open_endpoint
from rsi_worker.gateway.relay import Relay
from rsi_worker.gateway.upstream import KEY_HEADERS, Upstream
from rsi_worker.runtime.job import Job

# After the agent's death, a call in flight has this long to report its usage. Then its cost is estimated.
GRACE_SECONDS = 5
_NO_MORE_CALLS = "This attempt may make no more calls."


class Gateway:
    """Serves one agent, from a thread of its own."""

    def __init__(self, job: Job, model: Model, route: Route, *, isolated: bool) -> None:
        self._job, self._model, self._route = job, model, route
        self._listener: Future[socket.socket | None] = Future()
        self._closing: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="gateway", daemon=True)
        # An error that ends the attempt, however the agent reacts.
        self._fatal: Exception | None = None
        # What the agent's calls have cost, and those that were answered. Both are known once the gateway has closed.
        self.usd = 0.0
        self.answered: list[Usage] = []
        # An agent may pick a provider's quirks by looking for its host name anywhere in the address.
        path = f"/{urlsplit(route.base_url).hostname}"
        self.endpoint = open_endpoint(self._listener.set_result, path, isolated=isolated)
        job.secrets.append(self.endpoint.token)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        if not self._listener.done():
            self._listener.set_result(None)
        self._closing.set_result(None)
        with self._job.lease.off_the_clock():
            self._thread.join()
        if self._fatal:
            raise self._fatal

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except Exception as error:
            self._end_attempt(error)

    def _end_attempt(self, error: Exception) -> None:
        self._fatal = self._fatal or error
        self._job.lease.lost.set()

    async def _serve(self) -> None:
        async with Upstream(self._route, self._job.shell) as upstream:
            if (listener := await asyncio.wrap_future(self._listener)) is None:
                return
            self._relay = Relay(self._job, self._model, self._route, upstream)
            app = web.Application(client_max_size=MAX_TRANSCRIPT_BYTES)
            app.router.add_post(f"/{{host}}{PATHS[self._route.api]}", self._answer)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            await asyncio.wrap_future(self._closing)
            await self._relay.close(GRACE_SECONDS)
            self.usd, self.answered = self._relay.usd, self._relay.answered
            await runner.cleanup()

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        offered = (request.headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
        token = self.endpoint.token.encode()
        if not any(hmac.compare_digest(each.encode(errors="replace"), token) for each in offered):
            return error_reply(401, "The gateway does not know this token.")
        return await kept_alive(request, self._reply(request))

    async def _reply(self, request: web.Request) -> web.Response:
        if self._fatal:
            return error_reply(400, _NO_MORE_CALLS)
        try:
            return await self._relay.forward(request)
        except Invalid as refusal:
            return error_reply(400, str(refusal))
        except (web.HTTPException, web.RequestPayloadError, HttpProcessingError, ConnectionError) as error:
            # The agent would retry after a 5xx.
            return error_reply(getattr(error, "status", 400), f"The request could not be read: {error}")
        except (Unavailable, Exhausted) as error:
            # The agent ends on this reply. The lease is kept, since a step such as doctor's goes on without it.
            self._fatal = self._fatal or error
        except Exception as error:
            self._end_attempt(error)
        return error_reply(400, _NO_MORE_CALLS)
