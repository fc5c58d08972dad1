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
from rsi_core.forecast.arithmetic import batch_usd
from rsi_core.repositories import projects
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.steps import Pinned, Probed, Result
from rsi_core.wire.batches import BatchView, FrictionView, Report, RepositoryView
from rsi_core.wire.views import LeftOut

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
    repositories, friction = [], _Friction()
    for run, standing in session.execute(
        select(Run, _STANDING).where(batches.members(batch)).order_by(Run.id)
    ):
        repositories.append(row := _repository(run, standing, results[run.id]))
        if standing == "pending" and (
            hold := benefits.hold(session, run, steps.results(steps.of(session, run)))
        ):
            row["reason"] = f"pending, and held because {hold}"
        friction.add(row, [result for result in results[run.id] if isinstance(result, Probed)])
    return Report(
        **view(session, batch),
        has_candidates=bool(RUN_KINDS[batch.kind].traits.candidates),
        repositories=[*repositories, *map(_left_out, batch.left_out)],
        friction=friction.ranked(),
    )


def _repository(run: Run, standing: str, results: Sequence[Result]) -> RepositoryView:
    pinned = next((result for result in results if isinstance(result, Pinned)), None)
    probes = [result for result in results if isinstance(result, Probed)]
    statuses = Counter(probe.status for probe in probes)
    mixed = f"{statuses['passed']} of {len(probes)} passed"
    # In this column `failed` means the verifier, so a run that could not be carried out is `errored`.
    unprobed = "errored" if standing == "failed" else standing
    return RepositoryView(
        repo=run.submitted.get("listed_as") or run.project.key,
        ref=run.submitted["source"].get("ref"),
        run=str(run.number),
        outcome=standing,
        result=mixed if len(statuses) > 1 else next(iter(statuses), unprobed),
        usd=float(run.usd),
        max_usd=pinned.resolved.settings.max_usd if pinned else None,
        turns=round(statistics.fmean(probe.turns for probe in probes), 1) if probes else None,
        tool_errors=round(statistics.fmean(probe.tool_errors for probe in probes), 1) if probes else None,
        always_on=pinned.always_on if pinned else None,
        harness_size=pinned.harness_size if pinned else None,
        reason=run.reason["message"] if run.reason else None,
        overruled=pinned.resolved.overruled if pinned else [],
    )


def _left_out(row: LeftOut) -> RepositoryView:
    return RepositoryView(
        repo=row["repo"],
        ref=None,
        run=None,
        outcome=row["outcome"],
        result="errored" if row["outcome"] == "failed" else row["outcome"],
        usd=0,
        max_usd=None,
        turns=None,
        tool_errors=None,
        always_on=None,
        harness_size=None,
        reason=row["reason"],
        overruled=[],
    )


class _Friction:
    def __init__(self) -> None:
        self._groups: dict[str, FrictionView] = {}
        self._affected: dict[str, set[str]] = defaultdict(set)

    def add(self, row: RepositoryView, probes: Sequence[Probed]) -> None:
        for met in (met for probe in probes for met in probe.friction):
            example = FrictionView(
                error=met.error,
                repositories=0,
                times=0,
                repo=row["repo"],
                run=str(row["run"]),
                call=met.call,
                said=met.said,
            )
            group = self._groups.setdefault(met.error, example)
            self._affected[met.error].add(projects.normalise(row["repo"]) or row["repo"])
            group["repositories"], group["times"] = len(self._affected[met.error]), group["times"] + met.times

    def ranked(self) -> list[FrictionView]:
        return sorted(
            self._groups.values(), key=lambda group: (-group["repositories"], -group["times"], group["error"])
        )
