"""The filtering proxy, against servers of the test's own. Names come from a table, so no resolver is asked."""

import base64
import http.client
import socket
import ssl
from contextlib import closing, contextmanager

import pytest

from rsi_core.errors import SettingsError
from rsi_core.networks import Allowed
from rsi_worker.egress import Proxy
from rsi_worker.egress.routes import Routes
from tests.faults.networks import own_internet
from tests.sandbox.scenes import listening

# From a range for documentation, and used only inside the test's own network namespace.
PUBLIC, OWN = "198.51.100.7", "198.51.100.200"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """For each name, its answers in turn. The last one stays."""
    table, real = {"localhost": [["127.0.0.1"]]}, socket.getaddrinfo

    def resolve(host, port, *_args, **_options):
        answers = table.get(host, [[host]])
        found = answers.pop(0) if len(answers) > 1 else answers[0]
        return [
            row
            for each in found
            for row in real(each, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return table


@pytest.fixture
def internet():
    with own_internet("198.51.100.0/24", OWN):
        yield


@contextmanager
def proxying(allowed="", **variables):
    with Proxy(Routes(Allowed.parse(allowed), variables), ssl.create_default_context()) as proxy:
        listener = socket.create_server(("127.0.0.1", 0))
        proxy.address = listener.getsockname()
        proxy.listen_on(listener)
        yield proxy


def plain(proxy, host, body=None):
    with closing(http.client.HTTPConnection(*proxy.address, timeout=60)) as client:
        client.request("POST" if body else "GET", f"http://{host}/a?b", body)
        response = client.getresponse()
        return response.read().decode() if response.status == 200 else response.status


def tunnelled(proxy, host):
    """The request follows the CONNECT at once, as some clients send it."""
    with socket.create_connection(proxy.address, timeout=60) as client, client.makefile("rb") as answer:
        client.sendall(f"CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\nGET /inner HTTP/1.0\r\n\r\n".encode())
        status = int(answer.readline().split()[1])
        return answer.read().decode().rpartition("\n")[2] if status == 200 else status


@pytest.mark.parametrize("ask", [plain, tunnelled])
def test_loopback_is_refused_in_every_spelling_except_for_a_registrys_own_port(ask):
    with listening() as private, listening() as registry, proxying(registry.host) as proxy:
        spellings = ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433", "0x7f.1"]

        assert [ask(proxy, f"{host}:{private.port}") for host in spellings] == [403] * 5
        assert ask(proxy, registry.host) == ask(proxy, f"localhost:{registry.port}") == "a-package"

    assert private.seen == []
    assert sorted(proxy.refused) == sorted(f"{host}:{private.port}" for host in spellings)


def test_a_request_that_names_no_host_is_refused_and_the_proxy_goes_on():
    with listening() as registry, proxying(registry.host) as proxy:
        malformed = ("[", "a:b", f":{registry.port}", f"a..b:{registry.port}")
        assert [tunnelled(proxy, host) for host in malformed] == [400] * 4
        assert plain(proxy, registry.host, "an upload") == "a-package"

    assert [(each.line, each.body) for each in registry.seen] == [("POST /a?b", "an upload")]


@pytest.mark.root
@pytest.mark.linux
@pytest.mark.parametrize("ask", [plain, tunnelled])
def test_a_name_is_resolved_once_and_all_its_addresses_must_be_public(internet, names, ask):
    names |= {"moves.test": [[PUBLIC], ["127.0.0.1"]], "both.test": [[PUBLIC, "127.0.0.1"]]}
    with listening(PUBLIC) as public, listening(OWN) as own, proxying() as proxy:
        assert [ask(proxy, f"moves.test:{public.port}") for _ in range(2)] == ["a-package", 403]
        assert [ask(proxy, host) for host in (f"both.test:{public.port}", own.host)] == [403, 403]
        assert ask(proxy, f"unknown.test:{public.port}") == 502

    assert (len(public.seen), own.seen) == (1, [])


@pytest.mark.root
@pytest.mark.linux
def test_the_users_proxy_gets_its_login_and_the_checked_address_or_a_name_for_https(internet, names):
    names |= {"public.test": [[PUBLIC]], "direct.test": [[PUBLIC]], "inner.test": [["127.0.0.1"]]}
    with listening() as theirs, listening(PUBLIC) as public:
        url = f"http://ann:p%40ss@{theirs.host}"
        with proxying("registry.test:81", http_proxy=url, HTTPS_PROXY=url, no_proxy="direct.test") as proxy:
            assert plain(proxy, "public.test") == plain(proxy, "registry.test:81") == "a-package"
            assert tunnelled(proxy, "public.test:443") == tunnelled(proxy, "unknown.test:443") == "a-package"
            assert [tunnelled(proxy, host) for host in ("inner.test:443", "unknown.test:22")] == [403, 502]
            assert plain(proxy, f"direct.test:{public.port}") == "a-package"

    asked = [each for each in theirs.seen if each.line != "GET /inner"]
    assert [each.line for each in asked] == [
        f"GET http://{PUBLIC}:80/a?b",
        "GET http://registry.test:81/a?b",
        f"CONNECT {PUBLIC}:443",
        "CONNECT public.test:443",
        "CONNECT unknown.test:443",
    ]
    assert {each.headers["Proxy-Authorization"] for each in asked} == {
        f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    }
    assert "Proxy-Authorization" not in public.seen[0].headers


def test_a_socks_proxy_is_not_passed_over_in_silence():
    with pytest.raises(SettingsError, match="only through an HTTP or HTTPS proxy"):
        Routes(Allowed(), {"ALL_PROXY": "socks5://proxy.example.test:1080"})
