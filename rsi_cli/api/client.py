"""The client of the API. It uses urllib, since any richer library is slow to import, and every command pays that."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import IO, Any
from urllib.error import URLError
from urllib.parse import SplitResult, urlencode, urlsplit
from urllib.request import HTTPHandler, OpenerDirector, ProxyHandler, Request

from rsi_cli import cluster
from rsi_cli.api import proxies, saved_login
from rsi_cli.project import location
from rsi_core.errors import RsiError, SettingsError, TooFast, TooLarge, Unreachable
from rsi_core.limits import MIB
from rsi_core.text import storable

TIMEOUT_SECONDS = 120
# How long a cluster that has answered before may be away, as when one of its services restarts.
OUTAGE_SECONDS = 60
_THROTTLED_TRIES = 30
_LONGEST_PAUSE_SECONDS = 2
_CHECK_PROXY = (
    "The request went to a proxy: check http_proxy, https_proxy and no_proxy, as well as the address."
)


class _Connection(HTTPConnection):
    def putheader(self, header: str | bytes, *values: Any) -> None:
        """Given urllib's `Connection: close`, the API would hang up on an upload that it refuses, with no answer."""
        if header != "Connection":
            super().putheader(header, *values)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Handler(HTTPHandler):
    def http_open(self, req: Request) -> HTTPResponse:
        return self.do_open(_SecureConnection if req.type == "https" else _Connection, req, blocksize=MIB)

    https_open, https_request = http_open, HTTPHandler.http_request


@dataclass
class Client:
    url: str
    token: str
    local: bool
    answered: bool = False
    _last_wait: float = 0
    timeout: float = TIMEOUT_SECONDS

    @classmethod
    def connect(cls) -> "Client":
        """The shared cluster if there is one, else the local one, which this starts if need be."""
        return cls.shared() or cls(*cluster.ensure(), local=True)

    @classmethod
    def shared(cls) -> "Client | None":
        address = saved_login.shared_cluster()
        return cls(*address, local=False) if address else None

    @classmethod
    def if_running(cls) -> "Client | None":
        return cls.connect() if cls.shared() or cluster.running() else None

    @classmethod
    def if_used(cls) -> "Client | None":
        """A local cluster that has never run holds nothing, so there is no need to make one."""
        return cls.connect() if cls.shared() or (cluster.home() / "logs").exists() else None

    def handoff(self) -> str | None:
        """Hand this shell's PATH and keys to the local cluster. A shared one has its own."""
        return cluster.handoff(location.find().root) if self.local else None

    def require_sandbox(self) -> None:
        """Call this before a model runs commands. On a shared cluster, the admins decide about the sandbox."""
        if self.local:
            cluster.require_consent()

    def pause(self, seconds: float) -> None:
        """Wait between two polls. A cluster that is slow to answer is asked less often."""
        time.sleep(max(seconds, min(16 * self._last_wait, _LONGEST_PAUSE_SECONDS)))

    def get(self, path: str, **query: object) -> Any:
        stated = {name: storable(str(value)) for name, value in query.items() if value is not None}
        return json.loads(self.read(f"{path}?{urlencode(stated)}"))

    def read(self, path: str) -> bytes:
        started = time.monotonic()
        content = self._send_until_reached("GET", path, None)
        self._last_wait = time.monotonic() - started
        return content

    def post(self, path: str, body: Mapping[str, object] | None = None, *, repeatable: bool = False) -> Any:
        send = self._send_until_reached if repeatable else self._send_throttled
        return json.loads(send("POST", path, json.dumps(body or {}).encode()))

    def put(self, path: str, content: IO[bytes]) -> None:
        self._send_until_reached("PUT", path, content)

    def _send_until_reached(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        deadline = time.monotonic() + (OUTAGE_SECONDS if self.answered or self.local else 0)
        while True:
            try:
                return self._send_throttled(method, path, body)
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                if self.local:
                    # After an upgrade the cluster has another port. One that was taken down is not coming back.
                    if (address := cluster.after_restart()) is None:
                        raise
                    if address.url != self.url:
                        (self.url, self.token), deadline = address, time.monotonic() + OUTAGE_SECONDS
                time.sleep(0.5)

    def _send_throttled(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        """The API has not carried out a request that it throttled, so it is always safe to send that again."""
        for _ in range(_THROTTLED_TRIES):
            with suppress(TooFast):
                return self._send(method, path, body)
            time.sleep(1)
        return self._send(method, path, body)

    def _send(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        if not (self.token.isascii() and self.token.isprintable()):
            raise SettingsError("The token holds characters that no token has. Copy it again, by itself.")
        address = self._address()
        proxy = None if self.local else proxies.for_address(address)
        # With no handler for redirects, the token goes to no other address.
        opener = OpenerDirector()
        opener.add_handler(_Handler())
        opener.add_handler(ProxyHandler({address.scheme: proxy} if proxy else {}))
        url = f"{address.scheme}://{address.netloc}{address.path}/v1{path}"
        request = Request(url, body, self._headers(body), method=method)
        try:
            with opener.open(request, timeout=self.timeout) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise Unreachable(
                f"The cluster at {self.url} cannot be reached: {cause}. {self._advice(cause, proxy)}"
            ) from None
        is_json = response.headers.get_content_type() == "application/json"
        if response.status == 200 and is_json:
            self.answered = True
            return bytes(content)
        if response.status == TooLarge.status and not is_json:
            raise TooLarge(f"The request is larger than {self.url}, or a proxy before it, takes.")
        try:
            problem = json.loads(content)["error"]
            raise RsiError.from_code(problem["code"], problem["message"])
        except (ValueError, LookupError, TypeError):
            advice = f" {_CHECK_PROXY}" if proxy else ""
            raise Unreachable(
                f"{self.url} does not answer like an rsi cluster (HTTP {response.status}).{advice}"
            ) from None

    def _address(self) -> SplitResult:
        with suppress(ValueError):
            address = urlsplit(self.url)
            if address.scheme in ("http", "https") and address.hostname and address.port != 0:
                return address
        raise SettingsError(f"RSI_URL should look like https://HOST or http://HOST:PORT, not {self.url}")

    def _headers(self, body: bytes | IO[bytes] | None) -> dict[str, str]:
        # Some firewalls turn away urllib's own User-Agent.
        headers = {"User-Agent": "rsi", "Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if body is not None and not isinstance(body, bytes):
            headers["Content-Type"] = "application/octet-stream"
            headers["Content-Length"] = str(body.seek(0, os.SEEK_END))
            body.seek(0)
        return headers

    def _advice(self, cause: object, proxy: str | None) -> str:
        if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return "It does not speak TLS on that port. For plain HTTP, begin the address with http://."
        if self.local:
            return "See `rsi cluster status` and `rsi cluster logs`."
        return _CHECK_PROXY if proxy else "Check RSI_URL or your login."
