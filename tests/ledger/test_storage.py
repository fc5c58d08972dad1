"""Storing only what is new, freeing only what nothing needs, and the quota."""

import base64
import hashlib
import io
import random
import tempfile
import zlib
from pathlib import Path

import pytest

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import lifecycle, surfaces
from rsi_api.ledger.storage import sweeping
from rsi_api.reconciler import Reconciler
from rsi_cli.api import uploads
from rsi_core.errors import Conflict, QuotaReached, TooLarge, UsageError
from rsi_core.limits import MIB
from rsi_core.repositories import pieces, snapshot
from tests.support.ledger import METRICS_TOKEN
from tests.support.teams import ask, audited

COUNTED = """
SELECT (SELECT coalesce(sum(length(data)), 0) FROM chunks WHERE team_id = teams.id) + (
    SELECT coalesce(sum(20 + coalesce(length(data), 20 * cardinality(children))), 0)
    FROM pieces WHERE team_id = teams.id
) FROM teams WHERE name = %s
"""


class Folder:
    """300 small files, and a large one."""

    def __init__(self, path):
        self.path, self.random = path, random.Random(1)
        self.files = {f"m{n}.py": self.lines(40) for n in range(300)} | {"large.lock": self.lines(4000)}
        for name, lines in self.files.items():
            (path / name).write_text("".join(lines))

    def lines(self, count):
        return [f"value = call({self.random.getrandbits(64)})\n" for _ in range(count)]

    def add_a_line(self, name):
        self.files[name][20:20] = self.lines(1)
        (self.path / name).write_text("".join(self.files[name]))

    def send(self, client):
        return uploads.send_project_files(client, self.path, self.files)[0]

    def tree(self):
        snapshot.pack(self.path, self.files, archive := io.BytesIO())
        return snapshot.tree_of(archive)

    def is_stored(self, ledger, team, sha):
        with ledger.worker_database.transaction() as session, tempfile.TemporaryDirectory() as copy:
            blobs.copy(session, team_id(ledger, team), sha, archive := io.BytesIO())
            snapshot.unpack(io.BytesIO(archive.getvalue()), Path(copy))
            return {
                each.name: each.read_text().splitlines(True) for each in Path(copy).iterdir()
            } == self.files


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return Folder(tmp_path / "files")


def team_id(ledger, team):
    return ledger.sql("SELECT id FROM teams WHERE name = %s", team.name)[0][0]


def stored(ledger, team):
    """What the team is told, which must be what its rows hold."""
    told = team.client().get("/storage")["stored_bytes"]
    assert [(told,)] == ledger.sql(COUNTED, team.name)
    return told


def age(ledger):
    ledger.sql("UPDATE blobs SET wanted_at = wanted_at - interval '2 hours'")


def sweep_later(ledger):
    age(ledger)
    Reconciler(ledger.database).tick()


def lacking(team, tree, prefixes):
    question = {"prefixes": base64.b64encode(prefixes).decode()}
    return team.client().post(f"/trees/{tree.root.hex()}/lacking", question)["lacking"]


def bundle_of(tree):
    found = []
    tree.send(lambda asked: range(len(asked) // 6), lambda file: found.append(file.seek(0) or file.read()))
    return found[0]


def test_a_one_line_change_sends_and_stores_under_a_fiftieth_and_no_change_nothing(ledger, team, folder):
    def sent():
        return ledger.sql("SELECT sum(size) FROM blobs")[0][0]

    first = folder.send(team.client())
    whole = before = (stored(ledger, team), sent())
    assert (folder.send(team.client()), stored(ledger, team), sent()) == (first, *whole)
    for name in ("m0.py", "m150.py", "large.lock"):
        folder.add_a_line(name)
        sha, after = folder.send(team.client()), (stored(ledger, team), sent())
        assert all(
            0 < new - old < all_of_it / 50 for new, old, all_of_it in zip(after, before, whole, strict=True)
        )
        before = after
    assert folder.is_stored(ledger, team, sha)


def test_a_team_learns_and_gets_nothing_of_what_another_has_stored(ledger, team, rival, folder):
    tree = folder.tree()
    folder.send(team.client())
    prefixes = b"".join(piece.digest[:6] for piece in pieces.unbundle(io.BytesIO(bundle_of(tree))))
    assert (lacking(team, tree, tree.root[:6]), lacking(team, tree, prefixes)) == (None, [])
    assert sorted(lacking(rival, tree, prefixes)) == list(range(len(prefixes) // 6))
    with pytest.raises(Conflict):
        rival.client().put(f"/trees/{tree.root.hex()}", io.BytesIO())
    folder.send(rival.client())
    assert stored(ledger, rival) == stored(ledger, team)


def test_a_sweep_frees_all_that_no_run_needs_and_no_piece_that_one_does(ledger, team, rival, folder):
    folder.send(team.client()), folder.send(rival.client())
    folder.add_a_line("m7.py")
    sha = folder.send(team.client())
    team.submit(source=team.person().source | {"snapshot": sha})
    before = stored(ledger, team)
    Reconciler(ledger.database).tick()
    assert stored(ledger, team) == before

    sweep_later(ledger)
    assert folder.is_stored(ledger, team, sha)
    needed = {piece.digest for piece in pieces.unbundle(io.BytesIO(bundle_of(folder.tree())))}
    assert {digest for (digest,) in ledger.sql("SELECT digest FROM pieces")} == needed
    assert (stored(ledger, team) < before, stored(ledger, rival)) == (True, 0)
    assert ledger.sql("SELECT count(*) FROM storage_changes") == [(2,)]


def test_a_sweep_of_many_trees_takes_several_transactions_and_each_leaves_no_stray_piece(
    ledger, team, monkeypatch
):
    monkeypatch.setattr(sweeping, "_PIECES_AT_ONCE", 50)
    for seed in range(6):
        tree = pieces.Tree.of_bytes(random.Random(seed).randbytes(20_000))
        team.client().put(f"/trees/{tree.root.hex()}", io.BytesIO(bundle_of(tree)))
    age(ledger)
    rounds = []
    for _ in range(2):
        with ledger.database.transaction() as session:
            has_more = sweeping.sweep(session, team_id(ledger, team))
        rounds.append((has_more, stored(ledger, team) > 0))
    assert rounds == [(True, True), (False, False)]


def test_a_sweep_spares_what_a_long_step_has_saved(ledger, team, worker):
    team.submit()
    claim = worker.claim()
    ledger.sql("UPDATE attempts SET started_at = started_at - interval '3 hours'")
    with ledger.worker_database.transaction() as session:
        sha = blobs.put_bytes(session, claim.run.team_id, b"paid for")
    sweep_later(ledger)
    assert team.client().get(f"/blobs/{sha}/presence")["present"]


def test_an_upload_is_whole_when_a_sweep_comes_after_its_questions_or_during_its_transaction(
    ledger, team, folder
):
    own, answers = team_id(ledger, team), []
    folder.send(team.client())
    folder.add_a_line("m7.py")
    tree = folder.tree()

    def put_after_a_sweep(bundle):
        sweep_later(ledger)
        answers.append(stored(ledger, team))
        team.client().put(f"/trees/{tree.root.hex()}", bundle)

    sha = tree.send(lambda prefixes: lacking(team, tree, prefixes), put_after_a_sweep)
    assert (answers, folder.is_stored(ledger, team, sha)) == ([0, 0], True)

    def put_around_a_sweep(bundle):
        age(ledger)
        with ledger.worker_database.transaction() as uploading:
            blobs.put_tree(uploading, own, tree.root, bundle, harness=False)
            with ledger.database.transaction() as session:
                assert sweeping.sweep(session, own)

    folder.add_a_line("m8.py")
    tree = folder.tree()
    sha = tree.send(lambda prefixes: lacking(team, tree, prefixes), put_around_a_sweep)
    assert folder.is_stored(ledger, team, sha)


def test_a_damaged_bundle_stores_nothing_and_a_reader_stops_at_its_limit(ledger, team, monkeypatch):
    def leaf(data):
        return b"\1" + len(data).to_bytes(4) + data

    tree = pieces.Tree.of_bytes(b"a line\n" * 10_000)
    good, path = bundle_of(tree), f"/trees/{tree.root.hex()}"
    for tail in (b"\1", leaf(b"not zlib"), leaf(zlib.compress(bytes(MIB))), leaf(zlib.compress(b"stray"))):
        with pytest.raises(UsageError):
            team.client().put(path, io.BytesIO(good + tail))
    with monkeypatch.context() as patch:
        patch.setattr("rsi_api.ledger.storage.pieces._MOST_IN_AN_UPLOAD", 2)
        with pytest.raises(TooLarge, match="more than 2 pieces"):
            team.client().put(path, io.BytesIO(good))
    assert stored(ledger, team) == 0

    team.client().put(path, io.BytesIO(good))
    with ledger.database.transaction() as session, pytest.raises(TooLarge):
        blobs.copy(session, team_id(ledger, team), pieces.name_of(tree.root), io.BytesIO(), most=50_000)


def test_a_full_store_refuses_new_work_and_lets_a_run_end_and_be_adopted_and_reverted(ledger, team, folder):
    team.set(storage_mb=1)
    run = team.submit("loop")
    folder.files["noise"] = []
    (folder.path / "noise").write_bytes(random.Random(1).randbytes(MIB))
    before = stored(ledger, team)
    with pytest.raises(QuotaReached, match=r"would add 1\.\d MiB .* quota is 1 MiB.*rsi storage --keep-runs"):
        folder.send(team.client())
    assert stored(ledger, team) == before

    team.set(storage_mb=0)
    member = {"repo": "shop", "project": "shop", "source": team.person().source}
    batch = {"kind": "probe", "task": "tidy up", "fake": "valid", "members": [member]}
    for refused in (
        team.submit,
        lambda: team.client().post("/batches", batch),
        lambda: folder.send(team.client()),
    ):
        with pytest.raises(QuotaReached, match=f"Your team stores .* team set {team.name} --storage-mb"):
            refused()

    run = team.ended(run)
    host_files = uploads.send_files(team.client(), folder.path, ["m1.py"])[0]
    adopted = team.approve(run, team.review(run, host_files=host_files))
    with ledger.database.transaction() as session:
        now = adopted_surface(session, team_id(ledger, team), run)
    current = uploads.send_surface(team.client(), now)
    reverted = team.approve(run, team.review(run, revert=adopted["adoption"], current=current))
    assert (adopted["state"], reverted["reverts"]) == ("delivered", adopted["adoption"])


def test_uploads_that_claim_to_be_harnesses_share_one_allowance_past_the_quota(ledger, team):
    def send(role, as_tree):
        data = noise.randbytes(60_000)
        tree = pieces.Tree.of_bytes(data)
        if as_tree:
            team.client(role).put(f"/trees/{tree.root.hex()}?harness=true", io.BytesIO(bundle_of(tree)))
        else:
            team.client(role).put(f"/blobs/{hashlib.sha256(data).hexdigest()}", io.BytesIO(data))

    noise = random.Random(1)
    team.set(storage_mb=1)
    for role, ceiling in (("member", 129 * MIB), ("maintainer", 1025 * MIB)):
        filler = ceiling - 150_000 - team.client().get("/storage")["stored_bytes"]
        ledger.sql(
            "INSERT INTO storage_changes (team_id, size) VALUES (%s, %s)", team_id(ledger, team), filler
        )
        send(role, as_tree=True), send(role, as_tree=False)
        for as_tree in (True, False):
            with pytest.raises(QuotaReached, match="rsi storage --keep-runs"):
                send(role, as_tree)
        assert team.client().get("/storage")["stored_bytes"] <= ceiling


def adopted_surface(session, own, shown):
    run = lifecycle.of_team(session, own, int(shown["run"]))
    return surfaces.base(session, run).apply(surfaces.changes(session, run, run.selected))


def test_the_use_is_shown_and_a_maintainer_frees_it(ledger, admin, team, rival, folder):
    source = team.person().source | {"snapshot": folder.send(team.client())}
    old, new = (
        team.ended(team.submit(project="shop", source=each)) for each in (source, team.person().source)
    )
    pending, foreign = team.ended(team.submit("loop")), rival.ended(rival.submit())
    used = stored(ledger, team)

    assert " KiB of 2 GiB" in admin.run("admin", "team", "set", team.name, "--storage-mb", 2048).out
    assert audited(ledger)[0]["detail"] == {"name": team.name, "storage_mb": 2048}
    metrics = ask(ledger.url, "GET", "/metrics", METRICS_TOKEN).text
    assert f'rsi_stored_bytes{{team="{team.name}"}} {used}.0' in metrics
    assert f'rsi_storage_quota_bytes{{team="{team.name}"}} 2.147483648e+09' in metrics

    age(ledger)
    admin.env["RSI_TOKEN"] = team.token()
    assert "Add --yes" in admin.json("storage", "--keep-runs", 1, code=3)["error"]["message"]
    freed = admin.json("storage", "--keep-runs", 1, "--yes")
    assert (freed["pruned_runs"], freed["frees_more"]) == (1, False)
    assert freed["stored_bytes"] == stored(ledger, team) < used / 2
    assert audited(ledger)[0]["action"] == "storage free"
    assert [team.status(run)["pruned"] for run in (old, new)] == [True, False]
    assert "Deleted the evidence of 1 run." in admin.run("storage", "--keep-runs", 0, "--yes").out
    assert (team.status(pending)["pruned"], rival.status(foreign)["pruned"]) == (False, False)
