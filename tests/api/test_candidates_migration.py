"""The migration makes the same candidates of a released ledger as recording its results would today."""

import copy
import gzip
import json

import pytest
from sqlalchemy import delete, func, select

from rsi_api.ledger import schema
from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.tables import Candidate, Run, Step
from tests.api.scenes import RELEASED, restore

COLUMNS = [column for column in Candidate.__table__.c if column.name != "id"]


def released(name):
    return json.loads(gzip.decompress((RELEASED / name).read_bytes()))["tables"]


def migrated(database, tables):
    with database.transaction() as session:
        restore(session, tables)
        session.execute(select(func.setval("adoption_events_id_seq", 10_000)))
    with database.transaction() as session:
        schema.migrate(session)
        return rows(session)


def rows(session):
    return session.execute(select(*COLUMNS).order_by(Candidate.step_id, Candidate.id)).all()


def recorded_again(database):
    with database.transaction() as session:
        session.execute(delete(Candidate))
        for step in session.scalars(select(Step).where(Step.recorded.is_not(None)).order_by(Step.id)).all():
            candidates.add(
                session, session.get_one(Run, step.run_id), step, step.result.candidates(step.spec)
            )
        return rows(session)


@pytest.mark.parametrize(("name", "count"), [("ledger-0001.json.gz", 2), ("0.1.0/ledger.json.gz", 9)])
def test_a_released_ledger_gets_its_candidates(empty, name, count):
    found = migrated(empty, released(name))

    assert len(found) == count
    assert all(row.edits for row in found)
    assert found == recorded_again(empty)


def test_a_diagnosis_a_doubt_and_an_import_are_migrated_too(empty):
    tables = released("0.1.0/ledger.json.gz")
    steps = {step["kind"]: step for step in tables["steps"]}
    answer = copy.deepcopy(steps["suggest"]["recorded"]["suggestions"][0]) | {
        "label": "diag0",
        "lesson": None,
    }
    diagnosed = {
        "type": "diagnosed",
        "suggestions": [answer],
        "lessons": [],
        "retried": False,
        "fallback": None,
    }
    diagnosed["mission"] = steps["compose"]["recorded"]["mission"]
    about = {"id": 10_000, "kind": "diagnose", "name": "diagnose", "given": {"kind": "diagnose"}}
    tables["steps"].append(steps["suggest"] | about | {"recorded": diagnosed})
    steps["compose"]["recorded"]["missing"] = ["the path `a`", "the path `b`"]
    adoption = tables["adoptions"][0]
    told = {"kind": "loop", "user": "someone", "usd": 0, "probes": []}
    tables["runs"].append(tables["runs"][0] | {"id": 100, "number": 100, "key": None, "imported": told})
    approval = next(each for each in tables["approvals"] if each["id"] == adoption["approval_id"])
    tables["approvals"].append(approval | {"id": 100, "review_id": 10_000})
    # A revert from another cluster is the only adoption of its imported run.
    revert = {"id": 100, "number": 100, "run_id": 100, "approval_id": 100, "reverts_id": adoption["id"]}
    tables["adoptions"].append(adoption | revert)

    *made, imported = migrated(empty, tables)
    assert [row.label for row in made if not row.offered] == ["skill0"]
    assert made == recorded_again(empty)
    assert (imported.run_id, imported.label, imported.offered) == (100, adoption["label"], False)
    assert imported.edits.keys() == {file["path"] for file in approval["files"]}


def test_runs_that_were_live_in_line_or_pruned_at_the_upgrade_are_migrated(empty):
    tables = released("0.1.0/ledger.json.gz")
    runs = {run["id"]: run for run in tables["runs"]}
    live = {"outcome": None, "ended_at": None, "selected": None, "hold": None}
    runs[6] |= live | {"state": "running"}
    runs[8] |= live | {"state": "queued", "in_line": True}
    for run, state in ((6, "running"), (8, "held")):
        (last,) = [
            step for step in tables["steps"] if (step["run_id"], step["name"]) == (run, "probe:final0")
        ]
        last |= {"state": state, "recorded": None}
    runs[1]["pruned"] = True
    tables["artifacts"] = [each for each in tables["artifacts"] if each["run_id"] != 1 or each["keep"]]

    found = migrated(empty, tables)
    assert ({row.run_id for row in found}, [row.run_id for row in found if not row.edits]) == ({*runs}, [1])
    assert found == recorded_again(empty)
