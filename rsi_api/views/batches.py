"""How a batch is shown: its progress, and its report."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import benefits
from rsi_api.ledger.database import clock
from rsi_api.ledger.runs import batches, steps
from rsi_api.ledger.tables import Batch, Run, Step
from rsi_api.views.waiting import why_waiting
from rsi_core.errors import EmptyRepository
from rsi_core.evidence.friction import Friction
from rsi_core.forecast.arithmetic import batch_usd
from rsi_core.repositories import projects
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.steps import Pinned, Probed, Result
from rsi_core.wire.batches import BatchView, FrictionView, Report, RepositoryView

_STANDING = case(
    (Run.reason["code"].astext == EmptyRepository.code, "skipped"),
    else_=func.coalesce(Run.outcome, Run.state),
)
# The pace of a batch is taken from this many of its latest runs.
_RECENT = 50


def view(session: Session, batch: Batch) -> BatchView:
    tally = select(_STANDING, func.count(), func.sum(Run.usd), func.sum(Run.notional_usd))
    rows = session.execute(tally.where(batches.members(batch)).group_by(_STANDING)).all()
    counts = Counter({row[0]: row[1] for row in rows}) + Counter(row["outcome"] for row in batch.left_out)
    skipped, live = counts.pop("skipped", 0), counts["queued"] + counts["running"]
    name = f"b{batch.number}"
    adoptable = (
        select(Run.id).where(batches.members(batch), Run.outcome == "pending", Run.hold.is_(None)).limit(1)
    )
    verb = (
        "status --watch" if live else "adopt" if counts["pending"] and session.scalar(adoptable) else "report"
    )
    return BatchView(
        batch=name,
        kind=batch.kind,
        task=batch.task,
        user=batch.user_name,
        fake=batch.fake,
        state="running" if live else "done",
        total=counts.total(),
        counts=dict(counts.most_common()),
        skipped=skipped,
        usd=float(sum(row[2] for row in rows)),
        notional_usd=float(sum(row[3] for row in rows)),
        reserved_usd=batches.reserved(session, batch),
        max_usd=batch.max_usd,
        forecast_usd=batch_usd({row[0]: (row[1], float(row[2])) for row in rows}),
        seconds_left=_seconds_left(session, batch, live) if live else None,
        waiting=_waiting(session, batch) if live else None,
        next=f"rsi bulk {verb} {name}",
    )


def _seconds_left(session: Session, batch: Batch, live: int) -> float | None:
    ended = select(func.now() - Run.ended_at).where(batches.members(batch), Run.ended_at.is_not(None))
    ago = list(session.execute(ended.order_by(Run.ended_at.desc()).limit(_RECENT + 1)).scalars())
    if not ago:
        return None
    span = ago[-1] if len(ago) > _RECENT else clock(session) - batch.created_at
    return round(span.total_seconds() / min(len(ago), _RECENT) * live)  # type: ignore[union-attr]


def _waiting(session: Session, batch: Batch) -> str | None:
    own = select(Run, Step).where(Step.run_id == Run.id, batches.members(batch)).limit(1)
    if session.execute(own.where(Step.state == "running")).first():
        return None
    ready = session.execute(own.where(Step.state == "ready")).first()
    return why_waiting(session, ready[0], [ready[1]]) if ready else None


def report(session: Session, batch: Batch) -> Report:
    results = steps.measurements(session, batches.members(batch))
    runs = select(Run, _STANDING).where(batches.members(batch)).order_by(Run.id)
    repositories, met = [], []
    for run, standing in session.execute(runs):
        reason = run.reason["message"] if run.reason else None
        if standing == "pending" and (
            hold := benefits.hold(session, run, steps.results(steps.of(session, run)))
        ):
            reason = f"pending, and held because {hold}"
        repo = run.submitted.get("listed_as") or run.project.key
        repositories.append(row := _repository(repo, standing, reason, run, results[run.id]))
        met += [(row, each) for one in results[run.id] if isinstance(one, Probed) for each in one.friction]
    repositories += [_repository(left["repo"], left["outcome"], left["reason"]) for left in batch.left_out]
    return Report(
        **view(session, batch),
        has_candidates=bool(RUN_KINDS[batch.kind].traits.candidates),
        repositories=repositories,
        friction=_ranked(met),
    )


def _repository(
    repo: str, standing: str, reason: str | None, run: Run | None = None, results: Sequence[Result] = ()
) -> RepositoryView:
    pinned = next((result for result in results if isinstance(result, Pinned)), None)
    probes = [result for result in results if isinstance(result, Probed)]
    statuses = Counter(probe.status for probe in probes)
    mixed = f"{statuses['passed']} of {len(probes)} passed"
    # In this column `failed` means the verifier, so a run that could not be carried out is `errored`.
    unprobed = "errored" if standing == "failed" else standing
    return RepositoryView(
        repo=repo,
        ref=run.submitted["source"].get("ref") if run else None,
        run=str(run.number) if run else None,
        host=pinned.host if pinned else None,
        outcome=standing,
        result=mixed if len(statuses) > 1 else next(iter(statuses), unprobed),
        usd=float(run.usd) if run else 0,
        max_usd=pinned.resolved.settings.max_usd if pinned else None,
        turns=round(statistics.fmean(probe.turns for probe in probes), 1) if probes else None,
        tool_errors=round(statistics.fmean(probe.tool_errors for probe in probes), 1) if probes else None,
        always_on=pinned.always_on if pinned else None,
        harness_size=pinned.harness_size if pinned else None,
        reason=reason,
        overruled=pinned.resolved.overruled if pinned else [],
    )


def _ranked(met: Sequence[tuple[RepositoryView, Friction]]) -> list[FrictionView]:
    """One view for each error, with its first occurrence as the example. The most widespread comes first."""
    groups = defaultdict(list)
    for row, friction in met:
        groups[friction.error].append((row, friction))
    views = []
    for error, group in groups.items():
        first, example = group[0]
        views.append(
            FrictionView(
                error=error,
                repositories=len({projects.normalise(row["repo"]) or row["repo"] for row, _ in group}),
                times=sum(friction.times for _, friction in group),
                repo=first["repo"],
                run=str(first["run"]),
                call=example.call,
                said=example.said,
            )
        )
    return sorted(views, key=lambda each: (-each["repositories"], -each["times"], each["error"]))
