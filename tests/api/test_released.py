"""What release 0.1.0 stored opens whole.

That release wrote both files in `released/`, after four runs in the demo's project: an adopted loop, a probe that
ran out of budget, a pending fake loop and a fake trial. The ledger has the rows of each table, and each status.
"""

import gzip
import json

from sqlalchemy import select, text

from rsi_api.ledger import schema
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.runs import lifecycle as ledger
from rsi_api.ledger.runs import measures, steps, trials
from rsi_api.ledger.tables import Run
from rsi_api.views import evidence, gate, history, runs
from rsi_cli.history.reading import history_at
from rsi_core.runs.steps import LoopStep
from rsi_core.settings.schema import Layer
from rsi_core.wire.requests import Resumption
from tests.api.scenes import RELEASED, restore

KEPT = ("task", "outcome", "usd", "usd_by_role", "rollouts", "proposals", "retries", "candidates", "notes")


def test_a_ledger_of_schema_0001_keeps_its_runs_evidence_and_adoptions(empty):
    stored = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))
    exported, _ = history_at(RELEASED / "export-1.tar.gz")
    with empty.transaction() as session:
        restore(session, stored["tables"])

    with empty.transaction() as session:
        assert schema.migrate(session)
        rows = session.scalars(select(Run).order_by(Run.number)).all()
        for run, then in zip(rows, stored["statuses"], strict=True):
            now = runs.view(session, run)
            assert {key: now[key] for key in KEPT} == {key: then[key] for key in KEPT}
            assert [probe["status"] for probe in now["probes"]] == [p["status"] for p in then["probes"]]
            assert now["uncertain_usd"] == 0
        first = rows[0]
        shown = {name: evidence.read(session, first, name) for name in evidence.names(session, first)}
        past = history.of_project(session, first.team_id, stored["tables"]["projects"][0]["key"], False)

    assert "shipping.py" in shown["ref0.digest"]
    assert "+++ b/AGENTS.md" in shown["final0.changes"]
    assert past.adoptions == exported.adoptions != []


def test_a_released_batchs_runs_get_the_measures_that_new_runs_would(empty):
    tables = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))["tables"]
    first = tables["runs"][0]
    batch = {key: first[key] for key in ("team_id", "user_name", "fake", "created_at")}
    tables["batches"] = [
        batch | {"number": 1, "kind": "loop", "task": "t", "spent_out": False, "left_out": []}
    ]
    tables["runs"] = [run | {"batch": 1} for run in tables["runs"]]
    with empty.transaction() as session:
        restore(session, tables)
    with empty.transaction() as session:
        schema.migrate(session)

    def measured(run):
        return run.verdict, run.result, run.pass_rate, run.turns, run.tool_errors, run.troubles or {}

    with empty.transaction() as session:
        rows = session.scalars(select(Run).order_by(Run.number)).all()
        migrated = [measured(run) for run in rows]
        for run in rows:
            measures.update(session, run, steps.named(session, run, "snapshot"))
        assert migrated == [measured(run) for run in rows]
        assert rows[0].verdict
        assert all(run.sort_key for run in rows)


def test_released_steps_and_imported_probes_get_the_fields_that_their_labels_stood_for(empty):
    stored = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))
    rows, (loop, *_, tried) = stored["tables"]["runs"], stored["statuses"]
    told = {"kind": "loop", "user": "someone", "usd": 0, "probes": loop["probes"]}
    rows.append(rows[0] | {"id": 99, "number": 99, "key": None, "imported": told})
    with empty.transaction() as session:
        restore(session, stored["tables"])
    with empty.transaction() as session:
        schema.migrate(session)

    with empty.transaction() as session:
        first, _, _, trial, imported = session.scalars(select(Run).order_by(Run.number))
        probes = [runs.view(session, run)["probes"] for run in (first, imported)]
        specs = {step.name: step.spec for run in (first, trial) for step in steps.of(session, run)}
        shown = runs.view(session, trial)["trial"]

    places = [("reference", None), ("proposal", "dom"), ("proposal", "inv"), ("final", None)]
    assert [[(probe["role"], probe["lever"]) for probe in each] for each in probes] == [places, places]
    assert (specs["propose:inv0"].lever, specs["compose:final0"].role) == ("inv", "final")
    sides = [specs[f"rollout:pair2-{side}"] for side in ("base", "candidate")]
    assert [(spec.pair, spec.side) for spec in sides] == [(2, "baseline"), (2, "candidate")]
    assert json.loads(json.dumps({key: shown[key] for key in tried["trial"]})) == tried["trial"]


def test_a_released_trial_goes_on_from_a_repeated_pair_and_counts_each_pair_once(empty):
    tables = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))["tables"]
    run = next(row for row in tables["runs"] if row["kind"] == "trial")
    run |= {"state": "running", "outcome": None, "ended_at": None}
    run["submitted"]["trial"]["max_rollouts"] = 6
    tables["trials"][0]["verdict"] = None
    rows = {row["name"]: row for row in tables["steps"] if row["run_id"] == run["id"]}
    for number, side in enumerate(("base", "candidate")):
        first, label = rows[f"rollout:pair2-{side}"], f"pair2r1-{side}"
        given = first["given"] | {"label": label}
        tables["steps"].append(first | {"id": 100 + number, "name": f"rollout:{label}", "given": given})
    error = {"type": "errored", "code": "unavailable", "message": "down"}
    rows["rollout:pair2-base"] |= {"state": "errored", "recorded": error}
    with empty.transaction() as session:
        restore(session, tables)
        session.execute(text("SELECT setval('steps_id_seq', 200)"))
    with empty.transaction() as session:
        schema.migrate(session)

    with empty.transaction() as session:
        resumed = session.get_one(Run, run["id"])
        for _ in range(2):
            ledger.advance(session, resumed)
        tally, shown = trials.tallies(resumed)[""], runs.view(session, resumed)
        repeat = steps.named(session, resumed, "rollout:pair2r1-candidate").spec

    assert (repeat.pair, repeat.side) == (2, "candidate")
    assert (tally.pairs, tally.wins, tally.lost, tally.verdict) == (2, 2, (), None)
    assert [(each["pair"], each["repeated"]) for each in shown["trial"]["errored"]] == [(2, True)]
    ready = [step["name"] for step in shown["steps"] if step["state"] == "ready"]
    assert ready == ["rollout:pair3-base", "rollout:pair3-candidate"]


def test_the_steps_of_a_later_round_get_their_roles_and_levers(empty):
    tables = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))["tables"]
    for row in tables["steps"]:
        if row["run_id"] == 1 and row["kind"] in ("probe", "propose", "compose"):
            label = row["given"]["label"].replace("0", "12")
            row |= {"name": f"{row['kind']}:{label}", "given": row["given"] | {"label": label}}
    with empty.transaction() as session:
        restore(session, tables)
    with empty.transaction() as session:
        schema.migrate(session)

    with empty.transaction() as session:
        specs = [step.spec for step in steps.of(session, session.get_one(Run, 1))]
    assert {(spec.label, spec.role, spec.lever) for spec in specs if isinstance(spec, LoopStep)} == {
        ("ref12", "reference", None),
        ("inv12", "proposal", "inv"),
        ("dom12", "proposal", "dom"),
        ("final12", "final", None),
    }


def test_a_released_run_resumes_without_a_forecast_and_a_pending_one_keeps_its_review(empty):
    stored = json.loads(gzip.decompress((RELEASED / "ledger-0001.json.gz").read_bytes()))
    with empty.transaction() as session:
        restore(session, stored["tables"])
    with empty.transaction() as session:
        schema.migrate(session)

    with empty.transaction() as session:
        (token,) = stored["tables"]["tokens"]
        caller = Caller(token["id"], token["team_id"], token["user_name"], token["role"])
        more = Layer(source="--max-usd", values={"maxUsd": 5})
        resumed = ledger.resume(session, caller, 2, Resumption(overrides=[more], ask=True))
        states = {step.name: step.state for step in steps.of(session, resumed)}
        forecast = runs.view(session, resumed)["forecast"]
        pending = steps.named(session, ledger.get(session, caller, 3), "review:1")
        review = gate.gate_step(session, caller, pending)["review"]

    assert (states, forecast) == ({"snapshot": "done", "probe:ref0": "ready"}, None)
    assert (review["label"], review["benefit"], review["blocked"]) == ("final0", None, None)


def test_an_export_of_format_1_is_read_with_its_evidence():
    exported, problems = history_at(RELEASED / "export-1.tar.gz")

    assert problems == []
    assert [change.path for change in exported.adoptions[0].changes].count("AGENTS.md") == 1
    assert "shipping.py" in exported.runs[0].evidence["ref0.digest"]
    roles = [probe.view()["role"] for probe in exported.runs[0].probes]
    assert roles == ["reference", "proposal", "proposal", "final"]
