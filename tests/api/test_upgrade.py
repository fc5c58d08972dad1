"""What each release stored opens whole on a running cluster, and its adoptions revert.

`record_release.py` wrote the folders in `released/`, each with the code of that release.
"""

import gzip
import json
import os

import pytest
from sqlalchemy import text

from rsi_api.ledger.database import Database
from rsi_cli import tools
from rsi_cli.cluster import sockets
from rsi_cli.cluster.postgres import Postgres
from tests.adoption.scenes import Remote
from tests.api.scenes import RELEASED, restore
from tests.support.users import Cluster, User, eventually

RELEASES = sorted(path.name for path in RELEASED.iterdir() if path.is_dir())
RUN = ("task", "usd", "rollouts", "proposals", "candidates")
ADOPTION = ("adoption", "run", "label", "entry", "user", "files", "reverts", "checkout", "branch")


def recorded(release, folder):
    """The dump, as if it had been made on this machine and in this folder."""
    stored = gzip.decompress((RELEASED / release / "ledger.json.gz").read_bytes()).decode()
    then = json.loads(stored)
    return json.loads(
        stored.replace(then["folder"], str(folder)).replace(then["machine"], os.uname().nodename)
    )


def leave_behind(stored, home):
    """Make the data folder of a local cluster that the release has shut down."""
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("RSI_HOME", str(home))
        with sockets.private_folder() as folder:
            server = Postgres(tools.postgres_bin(), folder)
            server.start()
            try:
                eventually(server.answers)
                database = Database(server.url, print)
                with database.transaction() as session:
                    restore(session, stored["tables"], stored["schema"])
                    for name, value in stored["sequences"].items():
                        session.execute(text("SELECT setval(:name, :value)"), {"name": name, "value": value})
                database.engine.dispose()
            finally:
                server.stop()


def clone(user, bundle):
    user.git("fetch", "--tags", bundle, "main")
    user.git("reset", "--hard", "FETCH_HEAD")


def ledger(user):
    """Newest first."""
    return user.json("ledger")["adoptions"]


def in_effect(user):
    made = (each for each in ledger(user) if each["state"] in ("delivered", "live"))
    return [each for each in made if not (each["reverts"] or each["reverted_by"])]


def assert_all_is_undone(user):
    user.commit()
    assert user.git("diff", "start", "HEAD") == ""
    lessons = [entry["lesson"] for entry in user.json("library")["entries"] if entry["project"] == key(user)]
    assert {lesson["standing"] for lesson in lessons if lesson} == {"retired"}


def key(user):
    return ledger(user)[0]["project"]


def only(fields, rows):
    return [{field: row[field] for field in fields} for row in rows]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_is_upgraded_whole_and_its_adoptions_revert(release, tmp_path, agent_path, model):
    stored, folder = recorded(release, tmp_path), tmp_path / "cluster"
    folder.mkdir()
    upgraded = Cluster(folder, agent_path)
    leave_behind(stored, upgraded.home)

    with upgraded as cluster:
        client = cluster.client()
        runs = [client.get(f"/runs/{run['run']}") for run in stored["statuses"]]
        assert only(RUN, runs) == only(RUN, stored["statuses"])
        assert only(ADOPTION, client.get("/adoptions")["adoptions"]) == only(ADOPTION, stored["adoptions"])
        assert only(["entry"], client.get("/library")["entries"]) == only(["entry"], stored["entries"])

        here, there = (User(cluster, model, tmp_path / name) for name in ("checkout", "remote"))
        clone(here, RELEASED / release / "checkout.bundle")
        # Of what waits, only the approval that was never delivered in any form is left to write.
        (waiting,) = (each for each in ledger(here) if each["state"] == "issued")
        assert here.json("adopt")["adoption"] == waiting["adoption"]
        while standing := in_effect(here):
            here.json("revert", standing[0]["adoption"])
        assert_all_is_undone(here)

        clone(there, RELEASED / release / "remote.bundle")
        remote = Remote(there)
        remote.git("fetch", RELEASED / release / "remote.bundle", "refs/heads/*:refs/heads/*")
        # Release 0.1.0 gave one of these up, although its push had arrived.
        pushed = ledger(there)
        assert [each["state"] for each in pushed] == ["live", "live"]
        for adoption in pushed:
            remote.merge(there.json("revert", adoption["adoption"])["branch"], "--no-ff")
        assert_all_is_undone(there)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_export_is_imported_whole_and_its_adoptions_revert(release, user):
    stored = recorded(release, user.folder)
    exported = [each for each in stored["adoptions"] if each["checkout"] and each["state"] == "delivered"]
    clone(user, RELEASED / release / "checkout.bundle")

    added = user.json("import", RELEASED / release / "export.tar.gz")
    assert (added["adoptions"], added["notes"]) == (len(exported), [])
    assert only(["entry", "files"], ledger(user)) == only(["entry", "files"], exported)
    assert "shipping.py" in user.show(ledger(user)[-1], "ref0.digest")

    while standing := in_effect(user):
        user.json("revert", standing[0]["adoption"], "--yes")
    assert_all_is_undone(user)
