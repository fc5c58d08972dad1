"""Queues and workers."""

from typing import Annotated

from fastapi import APIRouter, Query

from rsi_api.ledger.control import pauses, stopping, workers
from rsi_api.routes.context import Admin, Db, Number
from rsi_api.views.control.queues import hold_groups, queues_view
from rsi_api.views.control.workers import worker_views
from rsi_api.views.runs import summary
from rsi_core.wire.administration import (
    Lifted,
    QueuesView,
    Resuming,
    Scope,
    Stopped,
    Stopping,
    TeamName,
    WorkerName,
    WorkerView,
)
from rsi_core.wire.views import RunSummary

router = APIRouter()


@router.get("/queues")
def list_queues(db: Db, scope: Annotated[Scope, Query()]) -> QueuesView:
    with db.transaction() as session:
        return queues_view(session, scope)


@router.post("/queues/pause")
def pause(db: Db, who: Admin, scope: Scope) -> QueuesView:
    """Nothing new starts, and submissions wait."""
    with db.transaction() as session:
        pauses.pause(session, who, scope)
        return queues_view(session, scope)


@router.post("/queues/drain")
def drain(db: Db, who: Admin, scope: Scope) -> Lifted:
    """New runs are refused, and accepted ones finish. A pause of the same scope is lifted."""
    with db.transaction() as session:
        lifted = hold_groups(pauses.drain(session, who, scope))
        return Lifted(**queues_view(session, scope), lifted=lifted)


@router.post("/queues/stop")
def stop(db: Db, who: Admin, request: Stopping) -> Stopped:
    """Running steps are killed and put back, and the queue is paused."""
    with db.transaction() as session:
        killed, aborted = stopping.stop_queues(session, who, request)
        return Stopped(**queues_view(session, request), killed_steps=killed, aborted_runs=aborted)


@router.post("/queues/resume")
def resume(db: Db, who: Admin, request: Resuming) -> Lifted:
    with db.transaction() as session:
        lifted = hold_groups(pauses.lift(session, who, request))
        return Lifted(**queues_view(session, request), lifted=lifted)


@router.post("/teams/{team}/runs/{number}/abort")
def abort(db: Db, who: Admin, team: TeamName, number: Number) -> RunSummary:
    with db.transaction() as session:
        return summary(session, stopping.abort_run(session, who, team, number))


@router.get("/workers")
def list_workers(db: Db) -> dict[str, list[WorkerView]]:
    with db.transaction() as session:
        return {"workers": worker_views(session)}


@router.post("/workers/drain")
def drain_worker(db: Db, who: Admin, worker: WorkerName) -> dict[str, list[WorkerView]]:
    """The worker finishes its steps and takes no more, also after a restart."""
    with db.transaction() as session:
        workers.drain(session, who, worker.name)
        return {"workers": worker_views(session)}


@router.post("/workers/resume")
def resume_worker(db: Db, who: Admin, worker: WorkerName) -> dict[str, list[WorkerView]]:
    with db.transaction() as session:
        workers.resume(session, who, worker.name)
        return {"workers": worker_views(session)}
