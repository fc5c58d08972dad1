"""A batch's page, with 5,000 repositories against 100."""

from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import rig
from benchmarks.pages import copy, timed
from rsi_core.evidence.friction import Friction
from tests.ledger.seeding import LOAD_CHECKS, Seeder
from tests.support.ledger import Ledger
from tests.support.teams import Team
from tests.web import fleet
from tests.web.scenes import Reader, link

FEW, MANY = 100, 5_000
# It submits a batch, plays all its runs or, for a live one, four fifths, and returns how many runs there are.
Play = Callable[[Team, Seeder, bool], int]


def _probes(team: Team, worker: Seeder, live: bool) -> int:
    """Each meets three of thirty kinds of friction."""
    fleet.submit(team, [f"svc-{n}" for n in range(1, 21)])
    for n in range(16 if live else 20):
        errors = (f"bash: no such program: tool{(n * 7 + more) % 30}" for more in range(3))
        fleet.probe_next(
            worker, n % 4 > 0, [Friction(error=each, times=2, call="x", said="") for each in errors]
        )
    return 20


def _changes(team: Team, worker: Seeder, live: bool) -> int:
    """Three of five are adopted, with pull requests that are merged, open and closed."""
    fleet.apply(team, 5)
    for number in range(1, 5 if live else 6):
        fleet.play(team, worker, number)
    worker.given = LOAD_CHECKS
    for number, state in enumerate(("merged", "open", "closed"), 1):
        team.meanwhile = partial(fleet.play, team, worker, number)
        fleet.adopt(team, number, state)
    return 5


def _searches(team: Team, worker: Seeder, live: bool) -> int:
    """Two of five prove a gain."""
    fleet.search(team, 5)
    for number in range(1, 5 if live else 6):
        worker.given = fleet.searching(proves=number < 3)
        fleet.play(team, worker, number)
    return 5


# With the column to sort by, and the result to filter by.
KINDS: dict[str, tuple[Play, str, str]] = {
    "probe": (_probes, "turns", "failed"),
    "apply": (_changes, "result", "adopted"),
    "evolve": (_searches, "result", "better"),
}


def measure(rounds: int) -> bool:
    met = []
    for kind, (play, column, result) in KINDS.items():
        pages = {
            "": "",
            f", sorted by {column}": f"?sort={column}&order=descending&page=2",
            ", filtered": f"?result={result}",
        }
        with rig.scratch() as folder, Ledger(folder, rig.search_path()) as ledger:
            for state in ("ended", "live"):
                readers = [_filled(ledger, play, size, live=state == "live") for size in (MANY, FEW)]
                ledger.sql("VACUUM ANALYZE")
                for name, query in pages.items():
                    path = f"batches/b1{query}"
                    assert 'id="run-' in readers[0].get(path).source
                    taken = [[timed(reader, path) for reader in readers] for _ in range(5 * rounds)]
                    medians = [1000 * median(column) for column in zip(*taken, strict=True)]
                    met.append(rig.compare(f"{kind}, {state}{name}", *medians, "ms", at_most=2))
    return all(met)


def _filled(ledger: Ledger, play: Play, size: int, *, live: bool) -> Reader:
    """A team with one batch. Most of its runs are copies of the first ones. In a live batch a fifth is queued."""
    team = Team(ledger)
    played = play(team, Seeder(ledger), live)
    # Its queued runs stay so while the next team's are played.
    ledger.admin.post("/admin/queues/pause", {"team": team.name})
    ((team_id,),) = ledger.sql("SELECT id FROM teams WHERE name = %s", team.name)
    each, own = f"generate_series({played + 1}, {size}) n", f"t.team_id = {team_id}"
    copy(ledger, "projects", f"{each} WHERE {own} AND t.key = 'svc-1'", key="'svc-' || n")
    ledger.sql("ANALYZE projects")
    copy(
        ledger,
        "runs",
        f"{each}, projects p WHERE {own} AND t.number = 1 + mod(n, {played}) "
        f"AND p.team_id = {team_id} AND p.key = 'svc-' || n ORDER BY n",
        number="n",
        project_id="p.id",
        sort_key="'svc-' || lpad(n::text, 20, '0')",
        submitted="t.submitted || jsonb_build_object('listed_as', p.key)",
    )
    # Each run `r` is a copy of `o`, and its step `s` of `os`.
    runs = f"runs o JOIN runs r ON o.team_id = {team_id} AND r.team_id = {team_id} AND r.number > {played}"
    runs += f" AND o.number = 1 + mod(r.number, {played})"
    steps = f"{runs} JOIN steps os ON os.run_id = o.id JOIN steps s ON s.run_id = r.id AND s.name = os.name"
    adoptions = f"{runs} JOIN adoptions oa ON oa.run_id = o.id JOIN adoptions a ON a.run_id = r.id"
    of_run, of_adoption = f"{runs} WHERE t.run_id = o.id", f"{adoptions} WHERE t.adoption_id = oa.id"
    moved = {"run_id": "r.id", "project_id": "r.project_id"}
    for table, source, changed in (
        ("steps", f"{of_run} ORDER BY r.id, t.id", {"run_id": "r.id"}),
        ("candidates", of_run, {"run_id": "r.id"}),
        ("artifacts", f"{of_run} AND (t.name = 'surface' OR t.name ~ 'changes$')", {"run_id": "r.id"}),
        ("trials", f"{steps} WHERE t.step_id = os.id", moved | {"step_id": "s.id"}),
        ("approvals", f"{steps} WHERE t.review_id = os.id", {"review_id": "s.id"}),
        (
            "adoptions",
            f"{runs} JOIN steps s ON s.run_id = r.id JOIN approvals a ON a.review_id = s.id WHERE t.run_id = o.id",
            moved | {"number": "r.number", "approval_id": "a.id"},
        ),
        ("adoption_events", f"{of_adoption} ORDER BY a.id, t.id", {"adoption_id": "a.id"}),
        ("pushed_branches", of_adoption, {"adoption_id": "a.id"}),
    ):
        ledger.sql("ANALYZE")
        copy(ledger, table, source, **changed)
    batch = team.client().get("/batches/b1")
    assert (batch["total"], batch["status"]) == (size, "running" if live else "done")
    return Reader(link(team.client()))
