"""Real package managers behind the filtering proxy of a stranger's `setup`."""

import json
import ssl
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.bulk.fleet import remote
from tests.sandbox.scenes import put

pytestmark = pytest.mark.linux

SETUP = (
    "python3 -m pip install --target ~/site kit && npm install --prefix ~ --no-audit --no-update-notifier kit"
)
VERIFIER = "cat ~/site/kit.py ~/node_modules/kit/index.js"


@contextmanager
def registry(folder, scheme, host):
    """Serves the package `kit` to pip and to npm. Its certificate is `certificate.pem` in the folder."""
    put(folder / "simple/kit/index.html", '<a href="/kit-1.0-py3-none-any.whl">kit-1.0-py3-none-any.whl</a>')
    with zipfile.ZipFile(folder / "kit-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("kit.py", "from-pip\n")
        wheel.writestr("kit-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: kit\nVersion: 1.0\n")
        wheel.writestr("kit-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("kit-1.0.dist-info/RECORD", "")
    manifest = {"name": "kit", "version": "1.0.0"}
    put(folder / "package/package.json", json.dumps(manifest))
    put(folder / "package/index.js", "from-npm\n")
    with tarfile.open(folder / "kit.tgz", "w:gz") as archive:
        archive.add(folder / "package", "package")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key]
    # Through any proxy, npm checks the certificate of a numeric host against the name localhost.
    names = f"subjectAltName=IP:{host},DNS:localhost"
    subprocess.run([*making, "-subj", "/CN=kit", "-addext", names], check=True, capture_output=True)

    with ThreadingHTTPServer((host, 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        if scheme == "https":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = f"{scheme}://{host}:{server.server_address[1]}"
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/kit.tgz"}}}
        put(
            folder / "kit",
            json.dumps({"name": "kit", "dist-tags": {"latest": "1.0.0"}, "versions": versions}),
        )
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()


# The sandbox's own loopback leads to 127.0.0.1. Any other address is reached only by a request to the proxy.
@pytest.mark.parametrize(("scheme", "host"), [("https", "127.0.0.2"), ("http", "127.0.0.1")])
def test_pip_and_npm_install_from_the_users_registry_for_a_stranger(user, scheme, host):
    certificate = user.folder / "registry/certificate.pem"
    with registry(certificate.parent, scheme, host) as url:
        put(user.home / ".npmrc", f"registry={url}\ncafile={certificate}\n")
        put(user.home / ".config/pip/pip.conf", f"[global]\nindex-url = {url}/simple\ncert = {certificate}\n")

        run = user.json(
            "probe", "--fake", "--repo", remote(user, "shop", setup=SETUP, verifier=VERIFIER), "tidy"
        )

    assert user.show(run, "ref0.verifier").split() == ["from-pip", "from-npm"]
    assert "refused" not in str(run["notes"])
