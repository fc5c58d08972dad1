"""Requests to a forge's REST API. Each goes to an address that is built here, and never to one that an answer names."""

import asyncio
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import aiohttp
from pydantic import BaseModel, TypeAdapter, ValidationError

from rsi_core.errors import Forbidden, NotFound, Refused, RsiError, Unavailable
from rsi_core.limits import MIB
from rsi_core.text import inert, one_line, strings_in
from rsi_core.text.masking import mask
from rsi_worker.forges import pace
from rsi_worker.forges.logins import Login
from rsi_worker.forges.protocol import RateLimited
from rsi_worker.forges.sites import Site
from rsi_worker.gateway.upstream import authorities, proxy_for
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.lease import Lease

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
_TIMEOUT_SECONDS, _LARGEST_ANSWER, _MOST_PAGES = 120, 32 * MIB, 200
# A longer wait is left to the caller, who can give up its slot meanwhile.
_LONGEST_PAUSE = 2
_TOO_FAST = re.compile("rate limit|abuse detection|submitted too quickly", re.IGNORECASE)


@dataclass(frozen=True)
class Endpoint:
    """The collection of one repository's pull requests."""

    root: str
    path: str
    headers: Mapping[str, str]
    rules: pace.Rules


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes
    # The query that asks for the next page.
    next_page: Mapping[str, str] | None

    @property
    def said(self) -> str:
        """The forge's own words for an error. A proxy's page has none."""
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(self.body), dict):
                parts = [found.get(key) for key in ("message", "errors", "error", "error_description")]
                return " ".join(strings_in(parts))
        return ""

    @property
    def is_rate_limit(self) -> bool:
        if self.status in (403, 503) and "retry-after" in self.headers:
            return True
        if self.status == 403 and pace.is_used_up(self.headers):
            return True
        return self.status == 429 or (self.status in (403, 422) and bool(_TOO_FAST.search(self.said)))


class Api:
    def __init__(self, site: Site, endpoint: Endpoint, login: Login, shell: Shell, lease: Lease) -> None:
        self._site, self._endpoint, self._login, self._shell, self._lease = (
            site,
            endpoint,
            login,
            shell,
            lease,
        )
        self._pace = pace.of(endpoint.root, login.token, endpoint.rules)

    def call(self, shape: type[M], method: str, path: str = "", body: Mapping[str, str] | None = None) -> M:
        return self._parse(TypeAdapter(shape), self._request(method, path, body))

    def listed(self, shape: type[M], query: Mapping[str, str]) -> Iterator[M]:
        page_of = TypeAdapter[list[M]](list[shape])  # type: ignore[valid-type]
        for _ in range(_MOST_PAGES):
            answer = self._request("GET", f"?{urlencode(query)}", None)
            yield from self._parse(page_of, answer)
            if answer.next_page is None:
                return
            query = {**query, **answer.next_page}
        raise Refused(
            f"{self._site.url} lists more than {_MOST_PAGES} pages of pull requests to look through."
        )

    def _request(self, method: str, path: str, body: Mapping[str, str] | None) -> _Answer:
        write = method != "GET"
        with self._pace.turn:
            if (pause := self._pace.earliest(write=write) - time.time()) > _LONGEST_PAUSE:
                raise self._limited(write)
            self._lease.lost.wait(max(pause, 0))
            self._lease.check()
            try:
                answer = asyncio.run(self._send(method, path, body))
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                cause = self._quoted(str(error)) or "it did not answer in time"
                raise Unavailable(f"Cannot reach {self._endpoint.root}: {cause}") from None
            finally:
                if write:
                    self._pace.wrote(time.time())
            self._pace.heard(answer.headers, time.time(), write=write, refused=answer.is_rate_limit)
            if answer.is_rate_limit:
                raise self._limited(write)
        if answer.status >= 300:
            raise self._failure(answer)
        return answer

    async def _send(self, method: str, path: str, body: Mapping[str, str] | None) -> _Answer:
        url = self._endpoint.root + self._endpoint.path + path
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS)) as session,
            session.request(
                method,
                url,
                json=body,
                headers={"User-Agent": "rsi", "Accept": "application/json", **self._endpoint.headers},
                proxy=proxy_for(url, self._shell),
                ssl=authorities(self._shell) if url.startswith("https:") else True,
                allow_redirects=False,
            ) as response,
        ):
            data = bytearray()
            async for piece in response.content.iter_any():
                data += piece
                if len(data) > _LARGEST_ANSWER:
                    raise ValueError(f"its answer is larger than {_LARGEST_ANSWER // MIB} MiB")
            headers = {name.lower(): value for name, value in response.headers.items()}
            following = response.links.get("next")
            query = dict(parse_qsl(urlsplit(str(following["url"])).query)) if following else None
            return _Answer(response.status, headers, bytes(data), query)

    def _parse(self, shape: TypeAdapter[T], answer: _Answer) -> T:
        try:
            return shape.validate_json(answer.body)
        except ValidationError:
            site = self._site
            raise Unavailable(
                f"{self._endpoint.root} does not answer as {site.kind} does. Check `kind` and `url` in {site.file}."
            ) from None

    def _limited(self, write: bool) -> RateLimited:
        until = datetime.fromtimestamp(self._pace.earliest(write=write), UTC)
        return RateLimited(f"The rate limit of {self._site.url} holds until {until:%H:%M:%S} UTC.", until)

    def _failure(self, answer: _Answer) -> RsiError:
        site, source, said = self._site, self._login.source, self._quoted(answer.said)
        heard = f"{site.url} answered {answer.status} for {site.path}" + (f' ("{said}").' if said else ".")
        if answer.status < 400:
            return Refused(
                f"{heard} No token follows a redirect. "
                f"Use the repository's new address, or correct `url` in {site.file}."
            )
        if answer.status in (401, 403):
            return Forbidden(
                f"{heard} The token from {source} must be valid, and be allowed to read and write pull requests. "
                f"A `token` in {site.file} is used before any other."
            )
        if answer.status == 404:
            return NotFound(
                f"{heard} It is gone, has pull requests turned off, or is hidden from the token from {source}."
            )
        return Unavailable(heard) if answer.status >= 500 or answer.status == 408 else Refused(heard)

    def _quoted(self, text: str) -> str:
        secrets = [self._login.token, *self._endpoint.headers["Authorization"].split()[1:]]
        return one_line(inert(mask(text, secrets)), 300)
