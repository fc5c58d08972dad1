"""Migrations, schemas of other releases, and backups."""

import subprocess

import psycopg
import pytest

from rsi_cli import tools
from rsi_cli.api.client import Client
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.faults.scenes import adopt, ended, logged
from tests.support.submitter import Submitter
from tests.support.users import eventually


@pytest.fixture
def empty(shared):
    shared.sql("CREATE DATABASE empty")
    yield shared.database_url.removesuffix("postgres") + "empty"
    shared.sql("DROP DATABASE empty WITH (FORCE)")


# goauthentik/authentik#23876
def test_two_migrations_that_start_together_both_end_well(shared, empty):
    env = {"RSI_DATABASE_URL": empty, "RSI_ADMIN_TOKEN": shared.admin_token}
    with psycopg.connect(empty) as database:
        # Neither can get past its first table until both are under way.
        database.execute("CREATE TABLE alembic_version ()")
        both = [shared.migrate(**env) for _ in range(2)]
        eventually(lambda: len(shared.sql("SELECT 1 FROM pg_locks WHERE NOT granted")) == 2)
        database.rollback()

        assert [each.child.wait() for each in both] == [0, 0]
        done = database.execute("SELECT action FROM audit ORDER BY id").fetchall()
        assert done == [("migrate",), ("token create",)]


def test_a_restored_dump_shows_the_same_history_can_revert_and_is_left_once_its_schema_is_unknown(
    shared, submitter, empty
):
    worker, source = shared.worker(), submitter.source
    run = ended(submitter, submitter.submit("loop"))
    adoption = adopt(submitter, run, source["surface"])["adoption"]
    eventually(lambda: submitter.client.get("/library")["entries"][0]["lesson"])
    worker.kill()

    programs = tools.postgres_bin()
    dump = subprocess.check_output([programs / "pg_dump", "-Fc", shared.database_url], env=shared.plain)
    restore = [programs / "pg_restore", "--single-transaction", "--no-owner", "--no-privileges"]
    subprocess.run([*restore, f"--dbname={empty}"], input=dump, env=shared.plain, check=True)
    assert shared.migrate(RSI_DATABASE_URL=empty).child.wait() == 0
    worker = shared.worker("new", RSI_DATABASE_URL=shared.worker_url.removesuffix("postgres") + "empty")
    api = shared.serve(RSI_DATABASE_URL=empty)
    restored = Submitter(Client(api.url, submitter.client.token, local=False))

    for path in ("/adoptions", "/library", f"/runs/{run['run']}", f"/runs/{run['run']}/evidence/ref0"):
        assert restored.client.get(path) == submitter.client.get(path)
    made = CHANGES.validate_json(restored.client.read(f"/adoptions/{adoption}/changes"))
    current = Surface(layout=PI, files={change.path: change.after for change in made})
    undoing = adopt(restored, run, restored._upload(current.model_dump_json().encode()), revert=adoption)
    undone = CHANGES.validate_json(restored.client.read(f"/adoptions/{undoing['adoption']}/changes"))
    assert {path: file.text for path, file in current.apply(undone).files.items()} == {
        "AGENTS.md": "# Rules\n"
    }

    with psycopg.connect(empty, autocommit=True) as database:
        with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
            database.execute("DELETE FROM adoption_events")
        database.execute("UPDATE alembic_version SET version_num = 'future'")
    for service in (api, worker):
        assert service.child.wait(60) == 1
        assert any("newer release" in line["message"] for line in logged(service))
