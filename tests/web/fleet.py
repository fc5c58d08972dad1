"""Batches with given results, for the pages of a fleet."""

from rsi_core.errors import Invalid
from rsi_core.evidence.friction import Friction
from rsi_core.runs.kinds.lint import Linted
from tests.support.plans import PINNED, probed
from tests.support.teams import remote

HOST = "git.example.test"
TOX = Friction(error="bash: no such program: tox", times=1, call="tox", said="tox: not found")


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


def pull_requests(ledger, team, states):
    """A change that was adopted in one repository for each state. The forge's answers are written to the ledger."""
    source = team.person().source | {"location": "laptop:/shop"}
    listed = [{"repo": f"app-{n}", "project": f"app-{n}", "source": source} for n in range(len(states))]
    edits = '<edits><append path="AGENTS.md">- Run `make check` before you finish.</append></edits>'
    batch = team.client().post("/batches", {"kind": "apply", "edits": edits, "members": listed})["batch"]
    team.meanwhile()
    for row, state in zip(team.client().get(f"/batches/{batch}/report")["repositories"], states, strict=True):
        run = team.status(row)
        number = int(team.approve(run, team.review(run))["adoption"])
        ledger.sql(
            "INSERT INTO pushed_branches (team_id, adoption_id, pr_state, pr_number, pr_url) "
            "SELECT team_id, id, %s, number, %s || number FROM adoptions WHERE number = %s",
            *(state, f"https://{HOST}/pulls/", number),
        )
    return batch
