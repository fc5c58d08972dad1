"""Batches with given results, for the pages of a fleet."""

from rsi_api.ledger.runs import surfaces
from rsi_api.reconciler import Reconciler
from rsi_core.errors import Invalid
from rsi_core.evidence.causes import Cause
from rsi_core.evidence.friction import Friction
from rsi_core.harness import delta, diffs
from rsi_core.runs.amending import Amended
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.steps import Rated
from tests.ledger.seeding import ASKED, rollouts_pass_if
from tests.ledger.test_search_caps import CENT
from tests.support.plans import PINNED, probed
from tests.support.teams import remote

HOST = "git.example.test"
TOX = Friction(error="bash: no such program: tox", times=1, call="tox", said="tox: not found")
# What a run that is not fake needs before its rollouts.
PRICED = {
    "forecast": lambda *_: (Rated(rates={"probe": CENT, "editor": CENT}, slots=2), {}),
    "snapshot": lambda _, claim: (PINNED.model_copy(update={"resolved": claim.run.resolved}), {}),
}


def members(names):
    urls = {name: f"https://{HOST}/{name}" for name in names}
    return [{"repo": name, "project": name, "source": remote(url)["source"]} for name, url in urls.items()]


def submit(team, names, **fields):
    team.set(git_hosts=[HOST])
    return team.client().post("/batches", {"task": "tidy up", "members": members(names)} | fields)["batch"]


def probe_next(worker, passed, friction=(TOX,)):
    """The next run's one probe. With `passed` None, the run errors instead."""
    if passed is None:
        worker.fail(worker.claim(), Invalid("It cannot be read."))
        return
    settings = PINNED.resolved.settings.model_copy(update={"k": 1})
    resolved = PINNED.resolved.model_copy(update={"settings": settings})
    worker.finish(worker.claim(), PINNED.model_copy(update={"resolved": resolved, "always_on": 2400}))
    worker.finish(worker.claim(), probed(passed).model_copy(update={"friction": list(friction)}))


def lint_next(worker, *missing):
    found = {"kind": "missing-path", "path": "AGENTS.md", "line": 3, "hosts": ["pi"]}
    findings = [found | {"message": f"The path `{path}` does not exist."} for path in missing]
    worker.finish(worker.claim(), Linted(findings=findings))


def _of_checkouts(team, size, **fields):
    source = team.person().source | {"location": "laptop:/shop"}
    return [
        {"repo": f"svc-{n + 1}", "project": f"svc-{n + 1}", "source": source} | fields for n in range(size)
    ]


def play(team, worker, number):
    """Take this run's steps. Workers take the oldest run's first, so later runs stay queued."""
    own = "FROM steps s JOIN runs r ON r.id = run_id JOIN teams t ON t.id = r.team_id"
    ready = f"SELECT 1 {own} WHERE t.name = %s AND r.number = %s AND s.state = 'ready'"
    while team.shared.sql(ready, team.name, number):
        worker.run(worker.claim())


def apply(team, size):
    edits = '<edits><append path="AGENTS.md">- Run `make check` before you finish.</append></edits>'
    team.client().post("/batches", {"kind": "apply", "edits": edits, "members": _of_checkouts(team, size)})


def adopt(team, number, pr_state):
    """The forge's answer is written to the ledger."""
    run = team.status({"run": number})
    adoption = int(team.approve(run, team.review(run))["adoption"])
    team.shared.sql(
        "INSERT INTO pushed_branches (team_id, adoption_id, pr_state, pr_number, pr_url) "
        "SELECT team_id, a.id, %s, number, %s || number FROM adoptions a JOIN teams t ON t.id = team_id "
        "WHERE name = %s AND number = %s",
        *(pr_state, f"https://{HOST}/pulls/", team.name, adoption),
    )


def search(team, size):
    asked = team.person().search(40)
    caps = [{"source": "the test", "values": {"maxUsd": 500, "maxRunMinutes": 500}}]
    listed = _of_checkouts(team, size, suite=asked["suite"])
    batch = {"kind": "evolve", "evolution": asked["evolution"], "overrides": caps, "members": listed}
    team.client().post("/batches", batch | {"task": "search"})
    # It gives each run its project's lock.
    Reconciler(team.shared.database).tick()


def searching(*, proves):
    """A seeder's results for a search whose one edit helps in training, and in its trial if it `proves`."""
    rule = "- Run the tests before you finish."

    def amend(session, claim):
        base = surfaces.base(session, claim.run)
        changes = base.changes_to(delta.apply(base, [delta.Append(base.rules, rule)]))
        made = Amended(diff=diffs.unified(changes), notes="", fingerprint=rule, size=1, **ASKED)
        return made, {f"{claim.step.spec.label}.changes": diffs.CHANGES.dump_json(changes)}

    def train(_session, claim):
        passed = bool(claim.step.spec.edits)
        return probed(passed).model_copy(update={"cause": None if passed else Cause(kind="untested")}), {}

    return (
        PRICED | {"amend": amend, "train": train} | rollouts_pass_if(lambda rules: proves and rule in rules)
    )
