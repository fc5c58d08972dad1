"""How a run's steps are shown."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.database import clock
from rsi_api.ledger.states import SUSPENDED
from rsi_api.ledger.tables import Attempt, Call, Run, Step
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Probed, ProbeStep
from rsi_core.wire.views import PROBE_ROLES, ProbeView, StepState, StepView

RETRYING = "waiting for a retry"
# Workers renew every second. One that has been quiet for this long still has its step until the lease ends.
SILENCE = timedelta(seconds=5)
_ERRORED = Probed(status="errored", turns=0, seconds=0, tool_calls=0, tool_errors=0, rework=0)


def step_views(session: Session, run: Run, rows: Sequence[Step]) -> dict[Step, StepView]:
    now = clock(session)
    tries: dict[int, list[Attempt]] = defaultdict(list)
    for attempt in session.scalars(select(Attempt).where(Attempt.run_id == run.id).order_by(Attempt.id)):
        tries[attempt.step_id].append(attempt)
    spent = select(Call.attempt_id, func.sum(Call.usd)).where(Call.run_id == run.id, ~Call.in_flight)
    usd = dict(session.execute(spent.group_by(Call.attempt_id)).all())

    def view(step: Step, own: Sequence[Attempt]) -> StepView:
        state, detail = _state_and_detail(step, own, now)
        return StepView(
            name=step.name,
            state=state,
            detail=detail,
            attempts=len(own),
            seconds=round(sum((attempt.seen_at - attempt.started_at).total_seconds() for attempt in own), 1),
            usd=float(sum(usd.get(attempt.id, 0) for attempt in own)),
        )

    return {step: view(step, tries[step.id]) for step in rows}


def _state_and_detail(step: Step, tries: Sequence[Attempt], now: datetime) -> tuple[StepState, str]:
    if step.state == "running" and tries:
        if now > tries[-1].lease_until:
            return "ready", RETRYING
        silent = now - tries[-1].seen_at > SILENCE
        return "running", "running, but its worker is silent" if silent else "running"
    if step.state == "ready":
        return "ready", RETRYING if tries and tries[-1].ending in ("lost", "errored") else "waiting"
    if step.state == SUSPENDED:
        return SUSPENDED, "not finished"
    return step.state, result.phrase() if (result := step.result) else "done"


def probe_views(results: Results) -> list[ProbeView]:
    views = []
    for name, step in results.steps.items():
        if isinstance(step, ProbeStep):
            probe = result if isinstance(result := results[name], Probed) else _ERRORED
            views.append(
                ProbeView(
                    label=step.label,
                    role=step.role,
                    lever=step.lever,
                    status=probe.status,
                    tool_calls=probe.tool_calls,
                    tool_errors=probe.tool_errors,
                    rework=probe.rework,
                    turns=probe.turns,
                    seconds=probe.seconds,
                )
            )
    return sorted(views, key=lambda view: ((*PROBE_ROLES, None).index(view["role"]), view["label"]))
