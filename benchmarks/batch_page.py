"""A batch's page, with 5,000 repositories against 100."""

from statistics import median

from benchmarks import rig
from benchmarks.pages import copy, timed
from rsi_core.evidence.friction import Friction
from tests.support.ledger import Ledger
from tests.support.teams import Team
from tests.support.worker import Worker
from tests.web import fleet
from tests.web.scenes import Reader, link

FEW, MANY = 100, 5_000
# So many runs are played. Each meets three of thirty kinds of friction.
_PLAYED = 20
PAGES = {"": "", ", sorted by turns": "?sort=turns&order=descending&page=2", ", filtered": "?result=failed"}


def measure(rounds: int) -> bool:
    met = []
    with rig.scratch() as folder, Ledger(folder, rig.search_path()) as ledger:
        for state in ("ended", "live"):
            readers = [_filled(ledger, size, live=state == "live") for size in (MANY, FEW)]
            ledger.sql("VACUUM ANALYZE")
            for name, query in PAGES.items():
                taken = [
                    [timed(reader, f"batches/b1{query}") for reader in readers] for _ in range(5 * rounds)
                ]
                medians = [1000 * median(column) for column in zip(*taken, strict=True)]
                met.append(rig.compare(f"{state}{name}", *medians, "ms", at_most=2))
    return all(met)


def _filled(ledger: Ledger, size: int, *, live: bool) -> Reader:
    """A team with one batch. Most of its runs are copies of the first ones. In a live batch a fifth is queued."""
    team, worker = Team(ledger), Worker(ledger)
    fleet.submit(team, [f"svc-{n}" for n in range(1, _PLAYED + 1)])
    for n in range(_PLAYED * 4 // 5 if live else _PLAYED):
        errors = (f"bash: no such program: tool{(n * 7 + more) % 30}" for more in range(3))
        fleet.probe_next(
            worker, n % 4 > 0, [Friction(error=each, times=2, call="x", said="") for each in errors]
        )
    # Its queued runs stay so while the next team's are played.
    ledger.admin.post("/admin/queues/pause", {"team": team.name})
    ((team_id,),) = ledger.sql("SELECT id FROM teams WHERE name = %s", team.name)
    each, own = f"generate_series({_PLAYED + 1}, {size}) n", f"t.team_id = {team_id}"
    copy(ledger, "projects", f"{each} WHERE {own} AND t.key = 'svc-1'", key="'svc-' || n")
    copy(
        ledger,
        "runs",
        f"{each}, projects p WHERE {own} AND t.number = 1 + mod(n, {_PLAYED}) "
        f"AND p.team_id = {team_id} AND p.key = 'svc-' || n ORDER BY n",
        number="n",
        project_id="p.id",
        sort_key="'svc-' || lpad(n::text, 20, '0')",
        submitted="t.submitted || jsonb_build_object('listed_as', p.key)",
    )
    played = f"o.id = t.run_id AND o.number = 1 + mod(r.number, {_PLAYED})"
    copies = f"r.team_id = {team_id} AND r.number > {_PLAYED}"
    copy(
        ledger,
        "steps",
        f"runs o, runs r WHERE {own} AND {played} AND {copies} ORDER BY r.id, t.id",
        run_id="r.id",
    )
    batch = team.client().get("/batches/b1")
    assert (batch["total"], batch["status"]) == (size, "running" if live else "done")
    return Reader(link(team.client()))
