"""Speaking HTTP to the API. This uses the standard library, as a richer client would double the start-up time."""

import http.client
import json
import os
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from rsi_cli import cluster
from rsi_cli.api import saved_login
from rsi_core.errors import RsiError, SettingsError, TooFast, TooLarge, Unreachable
from rsi_core.text import storable

TIMEOUT_SECONDS = 120
# How long a cluster that has answered before may be away, as when one of its services restarts.
PATIENCE_SECONDS = 60
_THROTTLED_TRIES = 30
_LONGEST_PAUSE_SECONDS = 2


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
        from rsi_cli.project import location

        return cluster.handoff(location.find().root) if self.local else None

    def require_sandbox(self) -> None:
        """Before a model runs commands. On a shared cluster that is the admins' decision."""
        if self.local:
            cluster.require_consent()

    def pause(self, seconds: float) -> None:
        """Between two polls. A cluster that is slow to answer is asked less often."""
        time.sleep(max(seconds, min(8 * self._last_wait, _LONGEST_PAUSE_SECONDS)))

    def get(self, path: str, **query: object) -> Any:
        stated = {name: storable(str(value)) for name, value in query.items() if value is not None}
        return json.loads(self.read(f"{path}?{urlencode(stated)}"))

    def read(self, path: str) -> bytes:
        started = time.monotonic()
        content = self._patiently("GET", path, None)
        self._last_wait = time.monotonic() - started
        return content

    def post(self, path: str, body: Mapping[str, object] | None = None, *, repeatable: bool = False) -> Any:
        send = self._patiently if repeatable else self._in_turn
        return json.loads(send("POST", path, json.dumps(body or {}).encode()))

    def put(self, path: str, content: IO[bytes]) -> None:
        self._patiently("PUT", path, content)

    def _patiently(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        deadline = time.monotonic() + (PATIENCE_SECONDS if self.answered or self.local else 0)
        while True:
            try:
                return self._in_turn(method, path, body)
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                if self.local:
                    # After an upgrade the cluster has another port. One that was taken down is not coming back.
                    if (address := cluster.after_restart()) is None:
                        raise
                    if address.url != self.url:
                        (self.url, self.token), deadline = address, time.monotonic() + PATIENCE_SECONDS
                time.sleep(0.5)

    def _in_turn(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        """A request that came too fast was not carried out, so any can be sent again."""
        for _ in range(_THROTTLED_TRIES):
            with suppress(TooFast):
                return self._send(method, path, body)
            time.sleep(1)
        return self._send(method, path, body)

    def _send(self, method: str, path: str, body: bytes | IO[bytes] | None) -> bytes:
        if not (self.token.isascii() and self.token.isprintable()):
            raise SettingsError("The token holds characters that no token has. Copy it again, by itself.")
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if isinstance(body, bytes):
            headers["Content-Type"] = "application/json"
        elif body is not None:
            headers["Content-Length"] = str(body.seek(0, os.SEEK_END))
            body.seek(0)
        try:
            with closing(self._connection()) as connection:
                connection.request(method, f"{urlsplit(self.url).path}/v1{path}", body, headers)
                response = connection.getresponse()
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            fix = (
                "See `rsi cluster status` and `rsi cluster logs`."
                if self.local
                else "Check RSI_URL or your login."
            )
            if getattr(error, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                fix = "It does not speak TLS on that port. For plain HTTP, begin the address with http://."
            raise Unreachable(f"The cluster at {self.url} cannot be reached: {error}. {fix}") from None
        if response.status == 200 and response.headers.get_content_type() == "application/json":
            self.answered = True
            return content
        if response.status == TooLarge.status and response.headers.get_content_type() != "application/json":
            raise TooLarge(f"The request is larger than {self.url}, or a proxy before it, takes.")
        try:
            problem = json.loads(content)["error"]
            raise RsiError.from_code(problem["code"], problem["message"])
        except (ValueError, LookupError, TypeError):
            raise Unreachable(
                f"{self.url} does not answer like an rsi cluster (HTTP {response.status})."
            ) from None

    def _connection(self) -> http.client.HTTPConnection:
        with suppress(ValueError):
            address = urlsplit(self.url)
            if address.scheme in ("http", "https") and address.hostname and address.port != 0:
                kind = http.client.HTTPConnection if address.scheme == "http" else http.client.HTTPSConnection
                return kind(address.netloc, timeout=self.timeout, blocksize=1 << 20)
        raise SettingsError(f"RSI_URL should look like https://HOST or http://HOST:PORT, not {self.url}")
