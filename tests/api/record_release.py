"""Record what this release stores, for `test_upgrade.py`: a database, an export, and the projects that they are about.

Run `.venv/bin/python -m tests.api.record_release` at each release, and commit the new folder in `released/`.
"""

import gzip
import json
import os
import re
import shutil
import sys
import zlib
from importlib.metadata import version
from pathlib import Path

from rsi_cli import tools
from rsi_cli.demo.server import ModelServer
from tests.adoption.scenes import Remote, at_terminal, fake_run
from tests.reflection.scenes import corrected
from tests.support.recording import write_trouble
from tests.support.users import Cluster, User, eventually
from tests.web.scenes import Reader

# The folder's name ends up in compressed evidence, so it says nothing about the machine.
FOLDER = Path("/tmp/rsi-release").resolve()
MACHINE = "recorded-machine"


def approve_in_browser(user, run):
    reader = Reader(user.json("web")["url"])
    page = reader.approve(reader.get(f"runs/{run['run']}/review"))
    if "Nothing is approved yet" in page.text:
        reader.approve(page)


def approve_twice(user, task):
    """Release 0.1.0 made two adoptions of this, and delivered the browser's with the next command."""
    run = fake_run(user, task=task)
    at_terminal(user, "adopt", answer="y\n", meanwhile=lambda: approve_in_browser(user, run))


def work_in_a_checkout(user):
    fake_run(user, "--yes", task="plain")
    write_trouble(user), corrected(user)
    user.json("reflect", "--no-model")
    user.json("adopt", "all", "--yes")
    approve_twice(user, "twice and reverted")
    user.json("revert", user.json("adopt")["adoption"])
    approve_twice(user, "twice")
    user.json("adopt")
    approve_twice(user, "twice and half delivered")
    approve_in_browser(user, fake_run(user, task="waits"))


def work_on_a_remote(user):
    remote, away = Remote(user), user.folder / "away.git"
    remote.merge(f"rsi/{fake_run(user, '--yes', '--repo', remote.path, task='merged')['run']}", "--squash")
    run = fake_run(user, "--repo", remote.path, task="arrived unseen")
    drop = f'[ "$1" != committed ] || {{ rm "$0"; mv {remote.path} {away}; kill $PPID; }}'
    remote.hook("reference-transaction", drop)
    user.error("adopt", "--yes", code=1)
    away.rename(remote.path)
    remote.merge(f"rsi/{run['run']}", "--no-ff")
    user.json("ledger")


def dump(cluster):
    eventually(lambda: not cluster.sql("SELECT FROM steps WHERE state IN ('ready', 'running')"))
    client = cluster.client()
    names = [name for (name,) in cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    tables = {name: [row for (row,) in cluster.sql(f"SELECT to_jsonb(t) FROM {name} t")] for name in names}
    return {
        "folder": str(FOLDER),
        "machine": MACHINE,
        "schema": tables.pop("alembic_version")[0]["version_num"],
        "tables": tables,
        "sequences": dict(
            cluster.sql("SELECT sequencename, last_value FROM pg_sequences WHERE last_value > 0")
        ),
        "statuses": [client.get(f"/runs/{run['number']}") for run in tables["runs"]],
        "adoptions": client.get("/adoptions")["adoptions"],
        "entries": client.get("/library")["entries"],
    }


def anonymous(stored):
    """The dump as text, without the machine's name. Raises if it names a folder of whoever records it."""
    text = re.sub(rf'\b{re.escape(os.uname().nodename)}(?=[:"])', MACHINE, json.dumps(stored))
    rows = [*stored["tables"]["chunks"], *stored["tables"]["pieces"]]
    unpacked = [zlib.decompress(bytes.fromhex(row["data"][2:])) for row in rows if row["data"]]
    for own in (Path.home(), Path.cwd(), sys.prefix, sys.base_prefix):
        assert not any(os.fsencode(f"{own}/") in data for data in (text.encode(), *unpacked)), own
    return text


def record(target):
    path = os.pathsep.join(map(str, [*tools.host_bin("pi"), "/usr/bin", "/bin", Path(sys.executable).parent]))
    (FOLDER / "cluster").mkdir()
    with Cluster(FOLDER / "cluster", path) as cluster, ModelServer() as model:
        cluster.sql("UPDATE tokens SET user_name = 'someone'")
        here, there = (User(cluster, model, FOLDER / name) for name in ("checkout", "remote"))
        for user in (here, there):
            user.settings(verifier=None)
            user.commit()
            user.git("tag", "start")
        work_in_a_checkout(here)
        work_on_a_remote(there)
        stored = anonymous(dump(cluster))
        target.mkdir()
        here.json("export", "--evidence", target / "export.tar.gz")

    (target / "ledger.json.gz").write_bytes(gzip.compress(stored.encode()))
    here.commit()
    here.git("bundle", "create", target / "checkout.bundle", "--all")
    there.git("bundle", "create", target / "remote.bundle", "--all", cwd=there.folder / "parcels.git")


if __name__ == "__main__":
    FOLDER.mkdir()
    try:
        record(Path(__file__).resolve().with_name("released") / version("rsi"))
    finally:
        shutil.rmtree(FOLDER)
