"""How a run is shown."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from rsi_api.ledger.adoption import adoptions, benefits, candidates
from rsi_api.ledger.database import among
from rsi_api.ledger.money import quotas
from rsi_api.ledger.runs import forecasts, locks, splits, steps
from rsi_api.ledger.tables import Adoption, Call, Candidate, Note, Run, Step
from rsi_api.views import intent, repeats
from rsi_api.views.steps import RETRYING, probe_views, step_views
from rsi_api.views.suites.scores import score_view
from rsi_api.views.suites.searches import search_view
from rsi_api.views.suites.trials import trial_views, vetted
from rsi_api.views.waiting import why_waiting
from rsi_core.forecast.views import Forecast
from rsi_core.harness.diffs import diversity
from rsi_core.planting.records import Baseline
from rsi_core.pruning import showing
from rsi_core.runs.kinds.draft import Drafted
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Asked, Checked, Chosen, Edited, Errored, Reflected, Result, TriedOut
from rsi_core.trials import series
from rsi_core.wire.requests import Remote
from rsi_core.wire.views import (
    UNFINISHED,
    BudgetView,
    CapView,
    Comparison,
    Offer,
    ProbeView,
    RunSummary,
    RunView,
    StepView,
)


def summary(session: Session, run: Run) -> RunSummary:
    return _summary(run, adoptions.of_run(session, run))


def summaries(session: Session, runs: Sequence[Run]) -> list[RunSummary]:
    made = defaultdict(list)
    query = select(Adoption).where(among(Adoption.run_id, [run.id for run in runs]))
    for each in session.scalars(
        query.options(*map(selectinload, (Adoption.revert_records, Adoption.same_candidate)))
    ):
        made[each.run_id].append(each)
    return [_summary(run, made[run.id]) for run in runs]


def _summary(run: Run, made: Sequence[Adoption]) -> RunSummary:
    adopted = [each for each in made if each.delivered and not each.reverts_id]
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
        reverted=bool(adopted) and not any(each.in_effect for each in adopted),
        usd=float(run.usd),
        notional_usd=float(run.notional_usd),
        created=run.created_at.isoformat(timespec="seconds"),
    )


def view(session: Session, run: Run) -> RunView:
    rows, resolved, source = steps.of(session, run), run.resolved, run.submission.source
    results, settings = steps.results(rows), resolved.settings
    shown = step_views(session, run, [step for step in rows if step.queue != "adopt"])
    probes = run.imported["probes"] if run.imported else probe_views(results)
    edits = [result for step in rows if step.traits.result is Edited and (result := step.result)]
    asked = {name: result for name, result in results.items() if isinstance(result, Asked)}
    adopted = [found for found in adoptions.of_run(session, run) if found.delivered and not found.reverts_id]
    adoption = adopted[-1] if adopted else None
    waiting = _waiting(session, run, rows, shown.values())
    notes = session.scalars(select(Note.text).where(Note.run_id == run.id).order_by(Note.id))
    caps = {"maxUsd": settings.max_usd, "maxRunMinutes": settings.max_run_minutes}
    expected = None if run.selected is None else run.submission.expected_counts(settings)
    check, trials = results.get("check"), trial_views(session, run, results)
    rollouts = sum(trial["rollouts"] for trial in trials) + len(series.scored(results))
    sums = select(func.sum(Call.usd), func.sum(Call.uncertain_usd))
    estimated, uncertain = session.execute(
        sums.where(Call.run_id == run.id, Call.estimated, ~Call.in_flight)
    ).one()
    assessed, offered = benefits.of_open(session, run, results), candidates.offered(session, run)

    active = (step for step, each in shown.items() if each["state"] in ("ready", "running"))
    lessons = [each["detail"] for step, each in shown.items() if step.traits.result is Reflected]
    forecast, corrected = _forecasts(session, run, results)
    head, pruning = _summary(run, adopted), showing.view(results)
    if waiting and run.state != "done":
        head["state"] = "queued"
    return RunView(
        **head,
        host=intent.host(run, results),
        repo=source.url if isinstance(source, Remote) else None,
        ref=source.ref if isinstance(source, Remote) else None,
        subdir=source.subdir,
        plan=intent.plan(run, results),
        counts=run.traits.counts,
        alternatives=run.traits.candidates == "alternatives",
        k=settings.k,
        mode=settings.mode,
        stage=next((step.spec.stage for step in active), run.state),
        waiting=waiting,
        reason=run.reason,
        hold=benefits.hold(session, run, results),
        confirm=settings.confirm_adopt,
        rollouts=rollouts if run.traits.counts == "rollouts" else len(probes),
        proposals=len(edits),
        identity_holds=(len(probes), len(edits)) == expected if expected else None,
        retries=sum(r.retried for r in asked.values()) + repeats.retries(session, run),
        fallbacks=sum(
            isinstance(edit, Errored) or (isinstance(edit, Edited) and bool(edit.fallback)) for edit in edits
        ),
        judge=_judge(run, results.get("select")),
        reflector=lessons[-1] if lessons else None,
        diversity=diversity([r.words for r in results.of("propose").values() if isinstance(r, Edited)]),
        reserved_usd=quotas.reserved(session, Call.run_id == run.id),
        estimated_usd=float(estimated or 0),
        uncertain_usd=float(uncertain or 0),
        repeated_usd=repeats.usd(session, run),
        usd_by_role=_usd_by_role(shown),
        seconds=round(run.seconds, 1),
        caps={
            key: CapView(value=cap, source=resolved.sources.get(key, "default")) for key, cap in caps.items()
        },
        forecast=forecast,
        corrected_forecast=corrected,
        selected=run.selected,
        candidates=list(offered),
        benefits=assessed,
        probes=probes,
        steps=list(shown.values()),
        budgets=[
            BudgetView(step=name, size=r.mission.size, budget=r.mission.budget, dropped=r.mission.dropped)
            for name, r in asked.items()
        ],
        checks=check.checks if isinstance(check, Checked) else [],
        tryout=tried.view if isinstance(tried := results.get("tryout"), TriedOut) else None,
        draft=drafted.view if isinstance(drafted := results.get("draft"), Drafted) else None,
        offers=_offers(run, offered, adopted),
        trial=trials[-1] if trials else None,
        trials=trials,
        score=score_view(session, run, results),
        vetted=vetted(session, run, results),
        left_out_tests=usual.left_out if isinstance(usual := results.get("baseline"), Baseline) else None,
        split=splits.view(session, run),
        comparison=_comparison(session, run, probes) if run.state == "done" and not run.imported else None,
        pruning=pruning,
        search=search_view(session, run, results, trials),
        notes=[*resolved.notes, *notes],
        pruned=run.pruned,
        adoption=str(adoption.number) if adoption else None,
        entry=adoption.entry if adoption else None,
        next=intent.resume_for(run, corrected or forecast)
        or intent.after_pruning(run, pruning, trials, assessed)
        or intent.continue_for(trials)
        or intent.next_command(run, adoption, assessed),
    )


def _forecasts(session: Session, run: Run, results: Results) -> tuple[Forecast | None, Forecast | None]:
    """The first forecast and the corrected one. A run that has done all its work needs no correction and no warning."""
    first = forecasts.of(run, results)
    if first and run.traits.listed and run.outcome not in (None, *UNFINISHED):
        return {**first, "shortfalls": []}, None
    return first, forecasts.corrected(session, run, results)


def _offers(run: Run, offered: Mapping[str, Candidate], adopted: Sequence[Adoption]) -> list[Offer]:
    taken = {adoption.label: str(adoption.number) for adoption in adopted if adoption.in_effect}
    return [
        Offer(
            label=label,
            title=each.title or run.submitted["task"],
            component=each.component or ", ".join(sorted({str(one) for one in each.edits.values()})),
            notes=each.notes,
            held=label not in taken
            and (run.project.mode == "review" or not each.automatic or bool(each.held)),
            why_held=each.held,
            adoption=taken.get(label),
        )
        for label, each in offered.items()
        if each.standalone
    ]


def _waiting(session: Session, run: Run, rows: Sequence[Step], shown: Collection[StepView]) -> str | None:
    if run.in_line and (lock := locks.of(session, run.project_id)):
        return f"waiting for the project's lock: {locks.describe(lock)}"
    if any(step["state"] == "running" for step in shown):
        return None
    # A run that has ended may still wait for its lesson.
    if why := why_waiting(session, run, [step for step in rows if step.state == "ready"]):
        return why
    if run.state == "done":
        return None
    if any(step["detail"] == RETRYING for step in shown):
        return RETRYING
    return "waiting for a worker" if run.state == "queued" else None


def _judge(run: Run, result: Result | None) -> str | None:
    if result is None:
        return None
    if isinstance(result, Chosen) and result.label:
        return result.phrase()
    return f"unavailable, so {run.selected} stands: {result.phrase()}"


def _usd_by_role(shown: Mapping[Step, StepView]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for step, each in shown.items():
        if step.traits.spender:
            totals[step.traits.spender] += each["usd"]
    return {role: round(usd, 9) for role, usd in totals.items()}


def _comparison(session: Session, run: Run, probes: Sequence[ProbeView]) -> Comparison | None:
    def references(views: Sequence[ProbeView]) -> list[ProbeView]:
        return [probe for probe in views if probe["role"] == "reference" and probe["status"] != "errored"]

    probed = select(Step.id).where(Step.run_id == Run.id, steps.IS_REFERENCE, Step.state == "done").exists()
    earlier = select(Run).filter_by(team_id=run.team_id, domain=run.domain, fake=run.fake)
    previous = session.scalar(earlier.where(Run.id < run.id, probed).order_by(Run.id.desc()).limit(1))
    if previous is None or not (now := references(probes)):
        return None
    before = references(probe_views(steps.so_far(session, previous)[1]))
    return Comparison(
        run=str(previous.number),
        tool_errors=statistics.fmean(probe["tool_errors"] for probe in now),
        rework=statistics.fmean(probe["rework"] for probe in now),
        previous_tool_errors=statistics.fmean(probe["tool_errors"] for probe in before),
        previous_rework=statistics.fmean(probe["rework"] for probe in before),
    )
