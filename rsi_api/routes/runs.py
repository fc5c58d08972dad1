from functools import reduce
from operator import or_
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import PlainValidator

from rsi_api.ledger.adoption import gate
from rsi_api.ledger.runs import lifecycle, surfaces
from rsi_api.routes.context import Config, Db, Member, Number, Viewer
from rsi_api.views import evidence, lists
from rsi_api.views.runs import view
from rsi_core.harness.diffs import unified
from rsi_core.runs.registry import RUN_KINDS, read_submission
from rsi_core.runs.submission import Submission
from rsi_core.wire.requests import Name, Resumption
from rsi_core.wire.views import RunSummary, RunView

router = APIRouter(tags=["runs"])
_OF_ITS_KIND = PlainValidator(read_submission, json_schema_input_type=reduce(or_, RUN_KINDS.values()))


@router.post("/runs")
def submit(db: Db, who: Member, config: Config, submission: Annotated[Submission, _OF_ITS_KIND]) -> RunView:
    with db.transaction() as session:
        return view(
            session, lifecycle.submit(session, who, submission, local=config.local and who.has("admin"))
        )


@router.get("/runs")
def recent(
    db: Db, who: Viewer, project: Name | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> dict[str, list[RunSummary]]:
    with db.transaction() as session:
        return {"runs": lists.recent_runs(session, who, project, limit)}


@router.get("/runs/latest")
def latest(db: Db, who: Viewer, project: Name, prefer: Literal["live", "loop"] | None = None) -> RunView:
    """The project's newest run; or its newest that makes candidates; or the one at work, if there is one."""
    with db.transaction() as session:
        return view(session, lists.latest_run(session, who, project, prefer))


@router.get("/runs/{number}")
def status(db: Db, who: Viewer, number: Number) -> RunView:
    with db.transaction() as session:
        return view(session, lifecycle.get(session, who, number))


@router.post("/runs/{number}/stop")
def stop(db: Db, who: Member, number: Number) -> RunView:
    with db.transaction() as session:
        return view(session, lifecycle.stop(session, who, number))


@router.post("/runs/{number}/resume")
def resume(db: Db, who: Member, number: Number, request: Resumption) -> RunView:
    with db.transaction() as session:
        return view(session, lifecycle.resume(session, who, number, request))


@router.post("/runs/{number}/decline")
def decline(db: Db, who: Member, number: Number) -> RunView:
    with db.transaction() as session:
        return view(session, gate.decline(session, who, number))


@router.get("/runs/{number}/evidence")
def evidence_names(db: Db, who: Viewer, number: Number) -> dict[str, list[str]]:
    with db.transaction() as session:
        return {"names": evidence.names(session, lifecycle.get(session, who, number))}


@router.get("/runs/{number}/evidence/{name}")
def evidence_text(db: Db, who: Viewer, number: Number, name: Name) -> dict[str, str]:
    with db.transaction() as session:
        return {"text": evidence.read(session, lifecycle.get(session, who, number), name)}


@router.get("/runs/{number}/candidates/{label}/diff")
def diff(db: Db, who: Viewer, number: Number, label: Name) -> dict[str, str]:
    with db.transaction() as session:
        if (run := lifecycle.get(session, who, number)).imported:
            return {"diff": evidence.read(session, run, f"{label}.changes")}
        return {"diff": unified(surfaces.changes(session, run, label))}
