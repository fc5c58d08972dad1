"""The client and proxy variables. Every server here is the test's own, on loopback."""

import io
import json
import os
import select
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from rsi_cli.api import proxies
from rsi_cli.api.client import Client
from rsi_core.errors import SettingsError, Unreachable
from tests.teams.listeners import Handler, Listener

# The resolver reads this as 127.0.0.1. To the client it is a name like that of any other machine.
ELSEWHERE = "127.1"


class Recording(Listener):
    def __init__(self):
        super().__init__(_Answering)
        self.seen, self.redirect = [], None
        self.remote = f"{ELSEWHERE}:{self.server_port}"


class _Answering(Handler):
    """Answers as the API does, or as a proxy that has asked the API."""

    def do_GET(self):  # noqa: N802
        self.server.seen.append((self.path, self.headers["Authorization"]))
        if self.server.redirect:
            return self.answer(302, headers=[("Location", self.server.redirect)])
        return self.answer(200, json.dumps(len(self.body())).encode(), [("Content-Type", "application/json")])

    do_PUT = do_GET  # noqa: N815

    def do_CONNECT(self):  # noqa: N802
        self.server.seen.append(
            (self.path, self.headers["Authorization"], self.headers["Proxy-Authorization"])
        )
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as onward:
            self.answer(200)
            other = {onward: self.connection, self.connection: onward}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def api():
    with Recording() as server:
        yield server


@pytest.fixture
def proxy():
    with Recording() as server:
        yield server


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_shared_cluster_is_reached_through_the_proxy(api, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.url)
    Client(f"http://{api.remote}/rsi", "secret", local=False).read("/me")
    assert (proxy.seen, api.seen) == ([(f"http://{api.remote}/rsi/v1/me", "Bearer secret")], [])


def test_no_proxy_exempts_a_host(api, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("NO_PROXY", f"example.invalid, {ELSEWHERE}")
    Client(f"http://{api.remote}", "secret", local=False).read("/me")
    assert (proxy.seen, api.seen) == ([], [("/v1/me", "Bearer secret")])


def test_no_proxy_exempts_a_range(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "example.invalid, 192.0.2.0/25")
    assert proxies.for_address(urlsplit("https://192.0.2.7:8000")) is None
    assert proxies.for_address(urlsplit("https://192.0.2.200")) == "http://proxy.invalid:3128"


@pytest.mark.parametrize("local", [True, False])
def test_the_local_clusters_token_never_goes_to_a_proxy(api, proxy, monkeypatch, local):
    monkeypatch.setenv("http_proxy", proxy.url)
    Client(api.url, "secret", local=local).read("/me")
    assert (proxy.seen, api.seen) == ([], [("/v1/me", "Bearer secret")])


def test_a_token_never_follows_a_redirect(api):
    with Recording() as other:
        api.redirect = f"{other.url}/v1/me"
        with pytest.raises(Unreachable, match="HTTP 302"):
            Client(api.url, "secret", local=False).read("/me")
    assert other.seen == []


def test_an_upload_arrives_whole(api):
    content = io.BytesIO(bytes(3_000_000))
    assert Client(api.url, "secret", local=False)._send("PUT", "/blobs/a", content) == b"3000000"


def test_a_private_authority_is_trusted_through_a_tunnel_that_hides_the_token(proxy, monkeypatch, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key]
    subject = ["-subj", "/CN=rsi", "-addext", f"subjectAltName=DNS:{ELSEWHERE}"]
    subprocess.run([*making, *subject], check=True, capture_output=True)
    api, context = Recording(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    monkeypatch.setenv("https_proxy", f"http://me:word@{proxy.host}")
    with api:
        client = Client(f"https://{api.remote}", "secret", local=False)
        with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
            client.read("/me")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        client.read("/me")
    assert api.seen == [("/v1/me", "Bearer secret")]
    assert set(proxy.seen) == {(api.remote, None, "Basic bWU6d29yZA==")}


def test_a_proxy_that_does_not_answer_is_named_as_a_cause_without_its_password(api, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Unreachable, match="check http_proxy") as raised:
            Client(f"http://{api.remote}", "secret", local=False).read("/me")
    assert "hunter2" not in str(raised.value)
    assert api.seen == []


@pytest.mark.parametrize("scheme", ["socks5", "https"])
def test_another_kind_of_proxy_is_refused_before_anything_is_sent(api, proxy, monkeypatch, scheme):
    monkeypatch.setenv("http_proxy", f"{scheme}://{proxy.host}")
    with pytest.raises(SettingsError, match="only through an http:// proxy"):
        Client(f"http://{api.remote}", "secret", local=False).read("/me")
    assert proxy.seen == api.seen == []
