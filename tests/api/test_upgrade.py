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
from tests.adoption.scenes import Remote, states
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
                eventually(server.is_ready)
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


def revert_all(user, client, project, remote=None):
    """Newest first. The revert of a change that was recorded twice takes out both records."""
    for number in (each["adoption"] for each in client.get("/adoptions", project=project)["adoptions"]):
        now = client.get(f"/adoptions/{number}")
        if now["state"] not in ("delivered", "live") or now["reverts"] or now["reverted_by"]:
            continue
        undone = user.json("revert", number, "--yes")
        if remote:
            remote.merge(undone["branch"], "--no-ff")
            eventually(lambda: states(user)[-1] == "live")

    user.commit()
    assert user.git("diff", "start", "HEAD") == ""
    lessons = [each["lesson"] for each in client.get("/library")["entries"] if each["project"] == project]
    assert {lesson["standing"] for lesson in lessons if lesson} == {"retired"}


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
        revert_all(here, client, waiting["project"])

        clone(there, RELEASED / release / "remote.bundle")
        remote = Remote(there)
        remote.git("fetch", RELEASED / release / "remote.bundle", "refs/heads/*:refs/heads/*")
        # Release 0.1.0 gave one of these up, although its push had arrived.
        eventually(lambda: states(there) == ["live", "live"])
        revert_all(there, client, ledger(there)[0]["project"], remote)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_export_is_imported_whole_and_its_adoptions_revert(release, user):
    stored = recorded(release, user.folder)
    exported = [each for each in stored["adoptions"] if each["checkout"] and each["state"] == "delivered"]
    clone(user, RELEASED / release / "checkout.bundle")

    added = user.json("import", RELEASED / release / "export.tar.gz")
    assert (added["adoptions"], added["notes"]) == (len(exported), [])
    imported = ledger(user)
    assert only(["entry", "files"], imported) == only(["entry", "files"], exported)
    assert "NOTES.txt" in user.show(imported[-1], "ref0.digest")
    revert_all(user, user.cluster.client(), imported[0]["project"])
