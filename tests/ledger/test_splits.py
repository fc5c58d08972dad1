"""The ledger's record of the sides that a project's searches have given to tasks."""

import json
from dataclasses import replace

import pytest

from rsi_api.ledger.runs import inputs
from rsi_core.errors import UsageError
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.runs.registry import RUN_KINDS


class Training(TrialRun):
    traits = replace(TrialRun.traits, trains=True)
    kind: str = "training"


def test_a_project_remembers_its_training_tasks_after_their_run_is_pruned(team, monkeypatch):
    monkeypatch.setitem(RUN_KINDS, "training", Training)
    person = team.person()

    def submit(kind, numbers, name="t", project="shop", side=None, **more):
        tasks = ({"id": f"{name}{n}", "prompt": f"do {n}", "check": "true", "split": side} for n in numbers)
        packed = json.dumps([{"task": task, "snapshot": person.source["snapshot"]} for task in tasks])
        fields = person.trial(2) | {"suite": person._upload(packed.encode())} | more
        run = team.submit(kind, project=project, settings={"keepRuns": 1}, **fields)
        team.client().post(f"/runs/{run['run']}/stop")
        return run

    first = submit("training", range(9), sides={"training": [], "held_out": list(range(9))})
    trained = [int(name[1:]) for name in first["split"]["training"]]
    assert 5 <= len(trained) <= 6
    later = submit("trial", range(12), name="renamed")["split"]
    assert (later["training"], len(later["held_out"])) == ([f"renamed{n}" for n in trained], 9 - len(trained))
    assert team.status(first)["pruned"]

    with pytest.raises(UsageError, match="has been trained on"):
        submit("training", trained, name="renamed", side="held-out")
    with pytest.raises(UsageError, match="Editors have seen the suite's"):
        submit("trial", trained)
    assert submit("trial", trained, project="another")["split"] is None


def test_a_suites_checks_stay_hidden_from_editors_after_its_run_is_pruned(ledger, team, worker):
    person = team.person()
    tasks = (
        {"id": f"t{n}", "prompt": f"do {n}", "check": "true", "check_files": ["/checks/"]} for n in range(9)
    )
    packed = json.dumps([{"task": task, "snapshot": person.source["snapshot"]} for task in tasks])
    run = team.submit("trial", project="shop", **person.trial(2) | {"suite": person._upload(packed.encode())})
    team.client().post(f"/runs/{run['run']}/stop")
    assert team.client().post("/storage/free", {"keep_runs": 0})["pruned_runs"] == 1

    team.submit(project="shop")
    with ledger.worker_database.transaction() as session:
        hidden = inputs.hidden_checks(session, worker.claim().run)
    assert [each.patterns for each in hidden] == [["/checks/"]]
