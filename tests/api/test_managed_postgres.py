"""Poolers, the options of an address, and roles that lack a right."""

import re
from contextlib import contextmanager
from urllib.parse import quote

import psycopg
import pytest
from sqlalchemy import event, make_url, text

from rsi_api.ledger import schema
from rsi_api.ledger.access import grants, worker_role
from rsi_api.ledger.database import Database
from rsi_core.errors import RsiError, SettingsError, Unreachable

SETTINGS = ("lock_timeout", "idle_in_transaction_session_timeout", "jit", "timezone", "search_path")


@pytest.fixture(scope="session")
def pgbouncer(standing_ledger):
    standing_ledger.start_pgbouncer()


@pytest.fixture(params=["direct", "pooled"])
def url(request, standing_ledger, pgbouncer):
    """Of a database that no other test drops, since that would end the pooler's connections."""
    direct = standing_ledger.database_url.removesuffix("ledger") + "postgres"
    return direct if request.param == "direct" else standing_ledger.pooled(direct)


@contextmanager
def opened(url):
    database = Database(url, print)
    try:
        yield database
    finally:
        database.engine.dispose()


def shown(session):
    return [session.scalar(text(f"SHOW {name}")) for name in SETTINGS]


def test_every_transaction_has_the_timeouts_and_no_other_client_inherits_them(url):
    with opened(url) as database:
        # Two at once give the pooler two connections to choose from.
        with database.transaction() as one, database.transaction(snapshot=True) as two:
            assert shown(one)[:4] == shown(two)[:4] == ["8s", "10s", "off", "UTC"]
            assert two.scalar(text("SHOW transaction_isolation")) == "repeatable read"
        with database.transaction(slow=True) as session, session.begin_nested():
            assert shown(session)[1] == "2min"
        # The driver prepares a statement when it is run for the sixth time.
        for _ in range(16):
            with database.transaction() as session:
                assert session.scalar(text("SELECT current_setting('lock_timeout')")) == "8s"
        with psycopg.connect(url, autocommit=True) as other:
            assert {other.execute("SHOW lock_timeout").fetchone() for _ in range(3)} == {("0",)}


def test_only_a_pooled_transaction_takes_a_further_statement(url, standing_ledger):
    with opened(url) as database:
        sent = []
        event.listen(database.engine, "before_cursor_execute", lambda *call: sent.append(call[2]))
        with database.transaction() as session:
            session.execute(text("SELECT 1"))
    is_pooled = make_url(url).port != make_url(standing_ledger.database_url).port
    assert len(sent) == (2 if is_pooled else 1)


def test_an_address_keeps_its_options_except_for_the_time_zone(url):
    options = quote(r"-c search_path=a,\ b --lock-timeout=3s -cTimeZone=Asia/Tokyo -c my.note=5%:x'")
    with opened(f"{url}?options={options}&connect_timeout=9&sslmode=disable") as database:
        with database.transaction() as session:
            assert shown(session) == ["3s", "10s", "off", "UTC", "a, b"]
            assert session.scalar(text("SHOW my.note")) == "5%:x'"
            given = session.connection().connection.driver_connection.info.get_parameters()
        assert (given["connect_timeout"], given["sslmode"], given["keepalives_idle"]) == ("9", "disable", "5")

    for query, error, cause in (
        ("sslmode=require", Unreachable, "SSL was required"),
        ("options=-c%20lock_timeout%3Dsoon", SettingsError, 'RSI_DATABASE_URL.*"soon"'),
        ("pgbouncer=true", SettingsError, '"pgbouncer".*Remove it'),
    ):
        with pytest.raises(error, match=cause), opened(f"{url}?{query}") as bad, bad.transaction() as session:
            shown(session)


def test_a_frozen_transaction_is_ended_and_counts_as_an_outage(url):
    with opened(f"{url}?options=-c%20idle_in_transaction_session_timeout%3D500ms") as database:

        def freeze():
            with database.transaction() as session:
                session.execute(text("SELECT pg_advisory_xact_lock(7)"))
                # This waits until the first transaction has lost its lock.
                with psycopg.connect(url) as other:
                    other.execute("SELECT pg_advisory_xact_lock(7)")
                session.execute(text("SELECT 1"))

        with pytest.raises(Unreachable):
            freeze()


class Managed:
    """A database as a provider hands it over: the role `app` owns nothing in it, and may not even connect."""

    def __init__(self, site):
        self._admin = site.new_database("managed")
        self.sql("CREATE ROLE app LOGIN PASSWORD 'x'; CREATE ROLE other LOGIN PASSWORD 'x'")
        self.sql("REVOKE ALL ON DATABASE managed FROM PUBLIC")

    def sql(self, statements):
        with psycopg.connect(self._admin, autocommit=True) as connection:
            connection.execute(statements)

    def url(self, role, query="?search_path=ours"):
        return re.sub("//.*@", f"//{role}:x@", self._admin) + query

    def do(self, url, action):
        with opened(url) as database, database.transaction() as session:
            return action(session)

    def mend(self, url, action):
        """Run the statements that the refusal names, and return them."""
        with pytest.raises(RsiError) as refusal:
            self.do(url, action)
        statements = " ".join(re.findall(r"\b(?:GRANT|CREATE SCHEMA) [^;]*;", str(refusal.value)))
        self.sql(f"SET search_path = ours; {statements}")
        return statements


@pytest.fixture
def managed(standing_ledger):
    yield Managed(standing_ledger)
    standing_ledger.new_database("managed")
    standing_ledger.sql("DROP ROLE IF EXISTS app_worker, other, app")


def test_each_missing_right_is_named_with_a_statement_that_mends_it(managed):
    app, worker = managed.url("app"), managed.url("app_worker")

    def start_work(session):
        schema.require_current(session)
        grants.require_to_work(session)

    assert managed.mend(app, schema.migrate) == 'GRANT CONNECT ON DATABASE "managed" TO "app";'
    public = managed.mend(managed.url("app", ""), schema.migrate)
    assert public == 'GRANT USAGE, CREATE ON SCHEMA "public" TO "app";'
    assert 'CREATE SCHEMA IF NOT EXISTS "ours";' in managed.mend(app, schema.migrate)
    assert managed.do(app, schema.migrate)
    assert not managed.do(app, lambda session: worker_role.provide(session, "x"))
    managed.sql("CREATE ROLE app_worker LOGIN PASSWORD 'x'")
    with pytest.raises(SettingsError, match='ALTER ROLE "app_worker" PASSWORD'):
        managed.do(app, lambda session: worker_role.provide(session, "x"))

    assert "CONNECT" in managed.mend(worker, start_work)
    assert managed.mend(worker, start_work) == 'GRANT USAGE ON SCHEMA "ours" TO "app_worker";'
    assert managed.mend(worker, start_work) == 'GRANT SELECT ON TABLE "alembic_version" TO "app_worker";'
    assert managed.do(app, lambda session: worker_role.provide(session, None))
    managed.sql("REVOKE UPDATE (spent_out) ON ours.batches FROM app_worker")
    assert re.fullmatch(r"GRANT [^;]*spent_out[^;]*batches[^;]*;", managed.mend(worker, start_work))
    managed.do(worker, start_work)
    with pytest.raises(SettingsError, match="Add search_path=ours"):
        managed.do(managed.url("app_worker", ""), start_work)

    # No message tells anyone to give a worker more than its rights.
    for forbidden in (schema.migrate, lambda session: session.execute(text("SELECT * FROM tokens"))):
        with pytest.raises(SettingsError, match="own") as refusal:
            managed.do(worker, forbidden)
        assert "GRANT" not in str(refusal.value)

    managed.sql("GRANT CONNECT ON DATABASE managed TO other; GRANT USAGE ON SCHEMA ours TO other")
    assert managed.mend(managed.url("other"), schema.migrate) == 'GRANT "app" TO "other";'
    assert not managed.do(managed.url("other"), schema.migrate)

    managed.sql("ALTER ROLE app SET search_path = ours")
    plain = managed.url("app", "?sslmode=disable")
    derived = managed.do(plain, lambda session: worker_role.url_from_owners(session, plain))
    assert make_url(derived).query == {"sslmode": "disable", "search_path": "ours"}
