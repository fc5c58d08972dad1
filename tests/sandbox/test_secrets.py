"""Secrets are masked before they are stored."""

import zlib

from rsi_cli.demo import TASK
from tests.sandbox.scenes import artifact, solving

# It has no known shape: only the name of its variable says that it is a secret.
SECRET = "wombat-quince-lantern-meadow"
# The project holds it backwards, since a project's own files and commands are stored as they are.
SAY = f"echo {SECRET[::-1]} | rev"


def stored(cluster):
    compressed = cluster.sql("SELECT data FROM chunks UNION ALL SELECT data FROM pieces")
    chunks = [zlib.decompress(data) for (data,) in compressed if data]
    tables = cluster.sql(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename NOT IN ('chunks', 'pieces')"
    )
    rows = [row.encode() for (name,) in tables for (row,) in cluster.sql(f'SELECT t::text FROM "{name}" t')]
    logs = [path.read_bytes() for path in cluster.home.glob("logs/*")]
    assert logs
    return b"\n".join([*chunks, *rows, *logs]).decode(errors="replace")


def test_no_secret_of_a_transcript_a_digest_or_a_verifier_is_stored(user, model):
    user.settings(verifier=f"echo checked with $({SAY}); exit 1")
    outputs = solving(model, say=f"{SAY} | tee said tests-$({SAY}); exit 1")

    user.json("probe", TASK, DEPLOY_TOKEN=SECRET)

    assert SECRET in outputs()["say"]
    digest = artifact(user, "ref0.digest")
    assert "checked with [masked]" in digest
    assert "tests-[masked]" in digest
    assert SECRET not in stored(user.cluster)


def test_no_part_of_a_secret_is_stored_where_the_log_of_a_failed_setup_is_cut(user):
    user.settings(setup=f"yes $({SAY}) | head -n 20000; exit 1")

    done = user.run("probe", "--fake", TASK, DEPLOY_TOKEN=SECRET)

    assert "[masked]" in done.out + done.err
    everything = stored(user.cluster) + done.out + done.err
    assert [part for part in SECRET.split("-") if part in everything] == []
