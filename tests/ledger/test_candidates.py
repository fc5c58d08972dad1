"""Candidates are rows, whichever step or import made them."""

import pytest

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import attempts, surfaces
from rsi_core.errors import NotFound
from rsi_core.evidence.sessions.records import Aim, Findings
from rsi_core.harness import delta
from rsi_core.harness.diffs import CHANGES
from rsi_core.missions.lesson import Lesson
from rsi_core.runs.candidates import Candidate
from rsi_core.runs.steps import Diagnosed, MissionUse, Probed, Suggested, Suggestion
from tests.history.scenes import change, history, load
from tests.support.worker import PROBED

LESSON = Lesson(cue="a build fails", text="Run make first.", evidence="It failed twice.", confidence=0.5)


class Offering(Probed):
    def candidates(self, step):
        return [Candidate(label="extra", title="Make first", notes="It failed twice.", lesson=LESSON)]


def offer(worker, claim, result):
    """Finish a step whose candidates each add a rule."""
    with worker.database.transaction() as session:
        base = surfaces.base(session, claim.run)
        changes = base.changes_to(delta.apply(base, [delta.Append("AGENTS.md", "Run make first.")]))
        sha = blobs.put_bytes(session, claim.run.team_id, CHANGES.dump_json(changes))
        artifacts = {f"{each.label}.changes": sha for each in result.candidates(claim.step.spec)}
        attempts.finish(session, claim.attempt_id, result, artifacts, [], 0)


def test_any_step_can_offer_a_candidate_that_is_then_adopted_with_its_lesson(ledger, team, worker):
    run = team.submit("loop")
    while (claim := worker.claim()).step.name != "probe:final0":
        worker.run(claim)
    offer(worker, claim, Offering(**dict(PROBED)))

    assert team.status(run)["candidates"] == ["extra", "final0"]
    assert ledger.sql("SELECT edits FROM candidates WHERE label = 'extra'") == [({"AGENTS.md": "rules"},)]
    assert "+Run make first." in team.client().get(f"/runs/{run['run']}/evidence/extra")["text"]
    review = team.review(run, label="extra")
    assert review["review"]["notes"] == "It failed twice."
    assert review["review"]["evidence"][0] == "no session and no probe"
    assert team.approve(run, review)["entry"].endswith("/make-first")
    (entry,) = team.client().get("/library")["entries"]
    assert (entry["lesson"]["text"], team.status(run)["outcome"]) == (LESSON.text, "adopted")
    assert worker.claim() is None


def suggestion(label, key=None):
    aim = key and Aim(kind="error", key=key, tool="bash", title=key, sessions=["s"], rate=1)
    return Suggestion(label=label, title=label, component="rules", notes="", aim=aim)


def test_a_later_candidate_replaces_the_one_that_has_its_aim_and_is_listed_first(team, worker):
    counts, person = {"sessions": 1, "tool_results": 1, "tool_errors": 1}, team.person()
    findings = person._upload(Findings(**counts, troubles=[]).model_dump_json().encode())
    run = team.submit("reflect", source=person.source | {"snapshot": None}, reflection={"findings": findings})
    drafts = [suggestion("skill0", "a"), suggestion("rule0", "b"), suggestion("fix0")]
    offer(worker, worker.claim(), Suggested(suggestions=drafts, **counts, always_on=0, open_friction=True))
    assert team.status(run)["candidates"] == ["skill0", "rule0", "fix0"]
    with pytest.raises(NotFound, match=r'nothing named "rule9\.changes"'):
        team.client().get(f"/runs/{run['run']}/evidence/rule9")

    asked = {
        "lessons": [],
        "retried": False,
        "fallback": None,
        "mission": MissionUse(size=0, budget=1, dropped=[]),
    }
    offer(
        worker,
        worker.claim(),
        Diagnosed(suggestions=[suggestion("diag0", "b"), suggestion("diag1")], **asked),
    )
    status = team.status(run)
    assert (
        status["candidates"]
        == [each["label"] for each in status["offers"]]
        == ["diag0", "diag1", "skill0", "fix0"]
    )


def test_an_import_makes_rows_that_are_not_offered_and_a_repeat_adds_none(ledger, team):
    sent = history({"changes": [change("AGENTS.md", b"a", b"b")]})
    for _ in range(2):
        load(team.client(), "shop", sent.model_dump_json())

    (adoption,) = sent.adoptions
    assert ledger.sql("SELECT label, offered, edits FROM candidates") == [
        (adoption.label, False, {"AGENTS.md": "rules"})
    ]
    assert team.client().get("/runs/1")["candidates"] == []
