"""Which role a worker takes in Postgres, and which Redis it trusts."""

import subprocess

import pytest

from rsi_api.dispatch import celery_app
from rsi_cli import tools
from rsi_core.errors import SettingsError
from tests.support.shared import Service, free_port, listens
from tests.support.users import RSI, eventually


@pytest.fixture
def owned(shared, request):
    """The address of an empty database whose owner is no superuser."""
    shared.sql(f"CREATE ROLE shop LOGIN {request.param} PASSWORD 'the-owners'")
    shared.sql("CREATE DATABASE shop OWNER shop")
    yield f"postgresql://shop:the-owners@{shared.database_url.partition('@')[2].removesuffix('postgres')}shop"
    shared.sql("DROP DATABASE shop WITH (FORCE)")
    shared.sql("DROP ROLE IF EXISTS shop_worker, shop")


def run(shared, url, *arguments):
    env = shared.service_env | {"RSI_DATABASE_URL": url}
    return subprocess.run([*RSI, *arguments], env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("owned", ["CREATEROLE"], indirect=True)
def test_a_worker_that_is_given_the_owners_address_works_as_the_lesser_role_and_forgets_it(shared, owned):
    assert "Workers log in as shop_worker" in run(shared, owned, "admin", "migrate").stdout

    # A fork would never show the owner's address in its environment.
    worker = shared.worker("owners", queues="adopt", prefix=["env"], RSI_DATABASE_URL=owned)
    roles = "SELECT DISTINCT usename FROM pg_stat_activity WHERE datname = 'shop'"
    try:
        eventually(lambda: "working on adopt" in worker.log.read_text())
        eventually(lambda: shared.sql(roles) == [("shop_worker",)])
        assert "the-owners" not in str(worker.process.environ())
    finally:
        worker.kill()


@pytest.mark.parametrize("owned", ["NOCREATEROLE"], indirect=True)
def test_without_a_lesser_role_no_worker_starts_and_the_remedy_is_named(shared, owned):
    migration = run(shared, owned, "admin", "migrate")
    worker = run(shared, owned, "worker", "--queues=adopt")

    assert (migration.returncode, worker.returncode) == (0, 2)
    assert "CREATE ROLE" in migration.stderr
    assert "postgresql://shop_worker:PASSWORD@" in worker.stderr


def test_the_certificate_of_redis_must_be_trusted_and_name_its_host(shared, tmp_path):
    certificate, key, port = tmp_path / "certificate.pem", tmp_path / "key.pem", free_port()
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key]
    subprocess.run([*making, *subject], check=True, capture_output=True)
    tls = [
        "--tls-port",
        port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
    ]
    argv = [tools.redis_server(), "--port", 0, "--bind", "127.0.0.1", "--save", "", *tls]
    redis = Service(argv, shared.plain, tmp_path / "redis.log", lambda _: listens(("127.0.0.1", port)))
    redis.start().ready()
    try:
        with pytest.raises(SettingsError, match=r"self.signed.*ssl_ca_certs"):
            celery_app(f"rediss://localhost:{port}/0")
        with pytest.raises(SettingsError, match="mismatch"):
            celery_app(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
        with celery_app(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}").connection() as connection:
            assert connection.channel().client.ping()
    finally:
        redis.kill()

    # A Redis that is away at the start holds nothing up, and is checked when it comes back.
    late = celery_app(f"rediss://localhost:{port}/0")
    redis.start().ready()
    try:
        with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
            late.connection().connect()
    finally:
        redis.kill()
