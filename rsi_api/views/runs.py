"""How a run is shown."""

import shlex
import statistics
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger import adoptions, locks, quotas, steps
from rsi_api.ledger.tables import Adoption, Call, Note, Run, Step
from rsi_api.views.steps import RETRYING, probe_views, step_views
from rsi_api.views.waiting import obstacle
from rsi_core.diffs import diversity
from rsi_core.plan import differing
from rsi_core.requests import Remote
from rsi_core.steps import Checked, Chosen, Edited, Errored, Reflected
from rsi_core.text import count, dollars
from rsi_core.views import BudgetView, CapView, Comparison, ProbeView, RunSummary, RunView, StepView

_ROLES = {
    "probe": "solver",
    "propose": "editor",
    "compose": "editor",
    "select": "judge",
    "reflect": "reflector",
}
_PROBE_STAGES = {"ref": "reference", "inv": "candidates", "dom": "candidates", "final": "finals"}


def summary(run: Run) -> RunSummary:
    return RunSummary(
        run=str(run.number),
        kind=run.kind,
        task=run.submitted["task"],
        project=run.project.key,
        domain=run.domain,
        batch=None if run.batch is None else f"b{run.batch}",
        user=run.user_name,
        fake=run.fake,
        state=run.state,
        outcome=run.outcome,
        usd=float(run.usd),
        notional_usd=float(run.notional_usd),
        created=run.created_at.isoformat(timespec="seconds"),
    )


def view(session: Session, run: Run) -> RunView:
    rows, resolved, source = steps.of(session, run), run.resolved, run.submission.source
    results, settings = steps.results(rows), resolved.settings
    shown = step_views(session, run, [step for step in rows if step.queue != "adopt"])
    probes = probe_views(rows)
    edits = [result for step in rows if step.kind in ("propose", "compose") and (result := step.result)]
    asked = {
        name: result for name, result in results.items() if isinstance(result, Edited | Chosen | Reflected)
    }
    adopted = [found for found in adoptions.of_run(session, run) if found.delivered and not found.reverts_id]
    adoption = adopted[-1] if adopted else None
    waiting = _waiting(session, run, rows, shown)
    notes = session.scalars(select(Note.text).where(Note.run_id == run.id).order_by(Note.id))
    caps = {"maxUsd": settings.max_usd, "maxRunMinutes": settings.max_run_minutes}
    complete = run.kind == "loop" and run.selected is not None
    check = results.get("check")
    estimated = select(func.sum(Call.usd)).where(Call.run_id == run.id, Call.estimated, ~Call.in_flight)

    head = summary(run)
    if waiting and run.state != "done":
        head["state"] = "queued"
    return RunView(
        **head,
        host=run.host,
        repo=source.url if isinstance(source, Remote) else None,
        subdir=source.subdir,
        plan=_plan(run),
        k=settings.k,
        mode=settings.mode,
        stage=_stage(run, shown),
        waiting=waiting,
        reason=run.reason,
        hold=run.hold,
        confirm=settings.confirm_adopt,
        rollouts=len(probes),
        proposals=len(edits),
        identity_holds=(len(probes), len(edits)) == (4 * settings.k, 3 * settings.k) if complete else None,
        retries=sum(r.retried for r in asked.values())
        + sum(s.failures - (s.state == "errored") for s in rows),
        fallbacks=sum(
            isinstance(edit, Errored) or (isinstance(edit, Edited) and bool(edit.fallback)) for edit in edits
        ),
        judge=_judge(run, rows, shown),
        reflector=next(
            (step["detail"] for step in reversed(shown) if step["name"].startswith("reflect")), None
        ),
        diversity=diversity(
            [r.words for n, r in asked.items() if isinstance(r, Edited) and n.startswith("propose")]
        ),
        reserved_usd=quotas.reserved(session, Call.run_id == run.id),
        estimated_usd=float(session.scalar(estimated) or 0),
        usd_by_role=_usd_by_role(shown),
        seconds=round(run.seconds, 1),
        caps={
            key: CapView(value=cap, source=resolved.sources.get(key, "default")) for key, cap in caps.items()
        },
        selected=run.selected,
        candidates=differing(results),
        probes=probes,
        steps=shown,
        budgets=[
            BudgetView(step=name, size=r.mission.size, budget=r.mission.budget, dropped=r.mission.dropped)
            for name, r in asked.items()
        ],
        checks=check.checks if isinstance(check, Checked) else [],
        comparison=_comparison(session, run, probes) if run.state == "done" else None,
        notes=[*resolved.notes, *notes],
        pruned=run.pruned,
        adoption=str(adoption.number) if adoption else None,
        entry=adoption.entry if adoption else None,
        next=_next(run, adoption),
    )


def _plan(run: Run) -> str:
    settings = run.settings
    k, mode = settings.k, settings.mode
    work = count(k, "probe")
    if run.kind == "loop":
        work = f"{4 * k} probes, {3 * k} editors{' and a judge' if k > 1 else ''} (k={k}, {mode})"
    agent = "the fake agent" if run.fake else f"{run.host} on {settings.solver_model or 'its default model'}"
    caps = f"{dollars(settings.max_usd)} and {settings.max_run_minutes:g} minutes"
    return f"{work} with {agent}, {settings.max_parallel} at a time, within {caps}"


def _stage(run: Run, shown: Sequence[StepView]) -> str:
    stages = []
    for step in shown:
        kind, _, label = step["name"].partition(":")
        if step["state"] in ("ready", "running"):
            stages.append(_PROBE_STAGES[label.rstrip("0123456789")] if kind == "probe" else kind)
    return stages[0] if stages else run.state


def _waiting(session: Session, run: Run, rows: Sequence[Step], shown: Sequence[StepView]) -> str | None:
    if run.in_line and (lock := locks.of(session, run.project_id)):
        return f"waiting for the project's lock: {locks.describe(lock)}"
    if any(step["state"] == "running" for step in shown):
        return None
    # A run that has ended may still wait for its lesson.
    if held_up := obstacle(session, run, [step for step in rows if step.state == "ready"]):
        return held_up
    if run.state == "done":
        return None
    if any(step["detail"] == RETRYING for step in shown):
        return RETRYING
    return "waiting for a worker" if run.state == "queued" else None


def _judge(run: Run, rows: Sequence[Step], shown: Sequence[StepView]) -> str | None:
    result = next((step.result for step in rows if step.kind == "select"), None)
    if result is None:
        return None
    detail = next(step["detail"] for step in shown if step["name"] == "select")
    return (
        detail
        if isinstance(result, Chosen) and result.label
        else f"unavailable, so {run.selected} stands: {detail}"
    )


def _usd_by_role(shown: Sequence[StepView]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for step in shown:
        if role := _ROLES.get(step["name"].partition(":")[0]):
            totals[role] += step["usd"]
    return {role: round(usd, 9) for role, usd in totals.items()}


def _comparison(session: Session, run: Run, probes: Sequence[ProbeView]) -> Comparison | None:
    def references(views: Sequence[ProbeView]) -> list[ProbeView]:
        return [probe for probe in views if probe["label"].startswith("ref") and probe["status"] != "errored"]

    probed = select(Step.id).where(Step.run_id == Run.id, Step.kind == "probe", Step.state == "done").exists()
    earlier = select(Run).filter_by(team_id=run.team_id, domain=run.domain, fake=run.fake)
    previous = session.scalar(earlier.where(Run.id < run.id, probed).order_by(Run.id.desc()).limit(1))
    if previous is None or not (now := references(probes)):
        return None
    before = references(probe_views(steps.of(session, previous)))
    return Comparison(
        run=str(previous.number),
        tool_errors=statistics.fmean(probe["tool_errors"] for probe in now),
        rework=statistics.fmean(probe["rework"] for probe in now),
        previous_tool_errors=statistics.fmean(probe["tool_errors"] for probe in before),
        previous_rework=statistics.fmean(probe["rework"] for probe in before),
    )


def _next(run: Run, adoption: Adoption | None) -> str:
    number, settings = run.number, run.settings
    match run.outcome:
        case None:
            return f"rsi watch {number}"
        case "pending":
            return f"rsi adopt --run {number}"
        case "adopted" if adoption and adoption.in_effect:
            return f"rsi library {shlex.quote(adoption.domain)}"
        case _ if run.pruned:
            return "rsi runs"
        case "aborted_budget" if run.reason and run.reason["code"] != "max_usd":
            return f"rsi resume {number}"
        case "aborted_budget":
            return f"rsi resume {number} --max-usd {2 * max(settings.max_usd, float(run.usd)):.3g}"
        case "aborted_timeout":
            return f"rsi resume {number} --max-minutes {max(2 * settings.max_run_minutes, 30):g}"
        case "failed" if run.blamed == ["snapshot"]:
            return "rsi doctor"
        case "aborted" | "failed":
            return f"rsi resume {number}"
        case "probed" | "unchanged":
            return f"rsi show {number}"
    return "rsi runs"
