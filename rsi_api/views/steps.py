"""How a run's steps are shown."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.tables import Attempt, Call, Run, Step
from rsi_core.runs.steps import (
    Arranged,
    Chosen,
    Diagnosed,
    Edited,
    Errored,
    Loaded,
    Pinned,
    Probed,
    Rated,
    Reflected,
    Suggested,
    TriedOut,
    Vetted,
)
from rsi_core.text import count, one_line
from rsi_core.wire.views import ProbeView, StepState, StepView

RETRYING = "waiting for a retry"
# Workers renew every second. One that has been quiet for this long still has its step until the lease ends.
SILENCE = timedelta(seconds=5)


def step_views(session: Session, run: Run, rows: Sequence[Step]) -> list[StepView]:
    now = session.scalars(select(func.now())).one()
    tries: dict[int, list[Attempt]] = defaultdict(list)
    for attempt in session.scalars(select(Attempt).where(Attempt.run_id == run.id).order_by(Attempt.id)):
        tries[attempt.step_id].append(attempt)
    spent = select(Call.attempt_id, func.sum(Call.usd)).where(Call.run_id == run.id, ~Call.in_flight)
    usd = dict(session.execute(spent.group_by(Call.attempt_id)).all())
    views = []
    for step in rows:
        state, detail = _standing(step, tries[step.id], now)
        seconds = sum((attempt.seen_at - attempt.started_at).total_seconds() for attempt in tries[step.id])
        views.append(
            StepView(
                name=step.name,
                state=state,
                detail=detail,
                attempts=len(tries[step.id]),
                seconds=round(seconds, 1),
                usd=float(sum(usd.get(attempt.id, 0) for attempt in tries[step.id])),
            )
        )
    return views


def _standing(step: Step, tries: Sequence[Attempt], now: datetime) -> tuple[StepState, str]:
    if step.state == "running" and tries:
        if now > tries[-1].lease_until:
            return "ready", RETRYING
        silent = now - tries[-1].seen_at > SILENCE
        return "running", "running, but its worker is silent" if silent else "running"
    if step.state == "ready":
        return "ready", RETRYING if tries and tries[-1].ending in ("lost", "errored") else "waiting"
    return step.state, "not finished" if step.state == "held" else describe(step)


def describe(step: Step) -> str:
    match step.result:
        case Errored(message=message):
            return f"errored: {one_line(message, 160)}"
        case Rated(rates=rates):
            return f"priced {' and '.join(dict.fromkeys(rate.model for rate in rates.values()))}"
        case Pinned(solver=solver, editor=editor):
            return f"solver {solver}, editor {editor}" if solver != editor else f"model {solver}"
        case Probed() as probe:
            calls, errors = count(probe.tool_calls, "tool call"), count(probe.tool_errors, "error")
            tampered = f", tampered with {one_line(', '.join(probe.tampered), 120)}" if probe.tampered else ""
            return f"{probe.status}, {calls}, {errors}{tampered}"
        case Edited(fallback=str(reason)):
            return f"kept its base: {one_line(reason, 160)}"
        case Edited() as edit:
            what = "a change" if edit.differs else "no change"
            return f"proposed {what}{', at the second try' if edit.retried else ''}"
        case Chosen(label=label, seed=seed):
            return f"chose {label} (seed {seed})" if label else f"gave no valid answer (seed {seed})"
        case Reflected(cue=cue):
            return f"wrote a lesson: {one_line(cue, 120)}"
        case Diagnosed(fallback=str(reason)):
            return f"gave no valid answer: {one_line(reason, 160)}"
        case Suggested(suggestions=found) | Diagnosed(suggestions=found):
            return count(len(found), "candidate")
        case Vetted(status=status, detail=detail):
            return f"{status}: {one_line(detail, 160)}"
        case Arranged(tasks=tasks, seed=seed):
            return f"{count(len(tasks), 'task')}, shuffled with seed {seed}"
        case TriedOut(view=view):
            return one_line(view["detail"], 160)
        case Loaded():
            return "the host loads the change"
    return "done"


def probe_views(rows: Sequence[Step]) -> list[ProbeView]:
    views = []
    for step in rows:
        if step.kind == "probe" and (result := step.result):
            blank = Probed(status="errored", turns=0, seconds=0, tool_calls=0, tool_errors=0, rework=0)
            probe = result if isinstance(result, Probed) else blank
            views.append(
                ProbeView(
                    label=step.spec.label,
                    status=probe.status,
                    tool_calls=probe.tool_calls,
                    tool_errors=probe.tool_errors,
                    rework=probe.rework,
                    turns=probe.turns,
                    seconds=probe.seconds,
                )
            )
    stages = {"ref": 0, "inv": 1, "dom": 1, "final": 2}
    return sorted(views, key=lambda view: (stages[view["label"].rstrip("0123456789")], view["label"]))
