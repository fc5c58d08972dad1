"""How a batch is shown: its progress, and its report."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Text, case, cast, exists, func, null, select
from sqlalchemy.orm import Session, aliased, joinedload

from rsi_api.ledger.adoption import benefits
from rsi_api.ledger.database import among, clock
from rsi_api.ledger.runs import batches, measures, steps
from rsi_api.ledger.tables import Batch, Run, Step, Trial
from rsi_api.views import reasons
from rsi_api.views.fleet import batch_gate, pull_requests, recurring
from rsi_api.views.waiting import why_waiting
from rsi_core.batches.wording import OUTCOMES
from rsi_core.errors import EmptyRepository
from rsi_core.evidence.friction import Friction
from rsi_core.evolution.wording import gain
from rsi_core.forecast.arithmetic import batch_usd
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.steps import Pinned, Result
from rsi_core.wire.batches import BatchView, Report, RepositoryView
from rsi_core.wire.views import UNFINISHED, Detection, LeftOut

# What a finished run has found out about the harness as it was.
_VERDICT = case((Run.outcome.not_in(UNFINISHED), Run.verdict))
# The pace of a batch is taken from this many of its latest runs.
_RECENT = 50
_SEARCHED = ("pending", "adopted", "declined", "unchanged")
_NOT_PROVED = "not proved"


def standing(kind: str) -> ColumnElement[str]:
    """For a run of this kind in the enclosing query: its outcome, or its state until it has one."""
    at_gate = [batch_gate.standing()] if RUN_KINDS[kind].traits.applies else []
    return case(
        (Run.reason["code"].astext == EmptyRepository.code, "skipped"),
        else_=func.coalesce(*at_gate, Run.outcome, Run.state),
    )


def view(session: Session, batch: Batch) -> BatchView:
    # Read first, so that the counts of a batch that is done are final.
    at_gate = batch_gate.at_work(session, batch)
    # The standing of a run of `rsi bulk apply` says this already.
    undone = cast(null(), Text) if RUN_KINDS[batch.kind].traits.applies else batch_gate.undoing()
    each = select(
        standing(batch.kind).label("standing"),
        _VERDICT.label("verdict"),
        undone.label("undoing"),
        Run.usd,
        Run.notional_usd,
    )
    runs = each.where(batches.members(batch)).subquery().c
    groups = runs.standing, runs.verdict, runs.undoing
    tally = select(*groups, func.count(), func.sum(runs.usd), func.sum(runs.notional_usd))
    rows = session.execute(tally.group_by(*groups).order_by(*groups)).all()
    unrun = [(row["outcome"], None, None, 1, 0, 0) for row in batch.left_out]
    counts, results, verdicts = Counter[str](), Counter[str](), Counter[str | None]()
    usd = defaultdict[str, float](float)
    for outcome, verdict, undoing, number, spent, _ in (*rows, *unrun):
        counts[outcome] += number
        result = verdict if verdict and outcome == "probed" else OUTCOMES.get(outcome, outcome)
        results[undoing or result] += number
        verdicts[verdict] += number
        usd[outcome] += float(spent)
    del results["skipped"]
    skipped, live = counts.pop("skipped", 0), counts["queued"] + counts["running"] + at_gate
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
        status="running" if live else "stopped" if counts["aborted"] else "done",
        total=counts.total(),
        counts=dict(counts.most_common()),
        results=dict(results.most_common()),
        passed=verdicts["passed"],
        failed=verdicts["failed"],
        errored=counts["failed"],
        skipped=skipped,
        at_gate=at_gate,
        pull_requests=pull_requests.counts(session, batches.members(batch)),
        revert_pull_requests=pull_requests.counts(session, batches.members(batch), reverts=True),
        usd=float(sum(row[4] for row in rows)),
        notional_usd=float(sum(row[5] for row in rows)),
        reserved_usd=batches.reserved(session, batch),
        max_usd=batch.max_usd,
        forecast_usd=batch_usd({name: (number, usd[name]) for name, number in counts.items()}),
        seconds_left=_seconds_left(session, batch, live) if live and not at_gate else None,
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


def repositories(
    session: Session, kind: str, which: ColumnElement[bool], *, on_page: bool = False
) -> tuple[dict[int, RepositoryView], list[tuple[RepositoryView, Friction]]]:
    """The rows of these runs by their ids, and the friction that they met. Both are in the order of the list."""
    results, at_gate = (
        steps.measurements(session, which),
        batch_gate.progress(session, which, on_page=on_page),
    )
    runs = select(Run, standing(kind)).where(which).order_by(Run.id).options(joinedload(Run.project))
    # A change from a file has no probes, so only a trial can alter why it is held.
    tried = set(
        session.scalars(select(Run.id).where(which, exists().where(Trial.project_id == Run.project_id)))
    )
    rows, met = {}, []
    for run, outcome in session.execute(runs):
        reason = (reasons.on_page(run.reason) if on_page else run.reason["message"]) if run.reason else None
        if outcome == "pending":
            is_measured = run.id in tried or not run.traits.applies
            hold = benefits.hold(session, run, steps.so_far(session, run)[1]) if is_measured else run.hold
            reason = f"pending, and held because {hold}" if hold else reason
        repo = run.submitted.get("listed_as") or run.project.key
        rows[run.id] = row = _repository(repo, outcome, reason, run, results[run.id])
        if found := at_gate.get(run.id):
            row["adoption"], row["revert"], row["at_gate"] = found.adoption, found.revert, found.busy
            row["reason"], row["needs_trial"] = row["reason"] or found.problem, found.needs_trial
        row["result"] = proved(session, run) or row["result"]
        met += [(row, each) for probe in measures.probes_among(results[run.id]) for each in probe.friction]
    return rows, met


def proved(session: Session, run: Run) -> str | None:
    """None for any run but a search that has finished."""
    if run.traits.trains and run.outcome in _SEARCHED:
        return gain(benefits.of_search(session, run)) or _NOT_PROVED
    return None


def proofs(session: Session, batch: Batch) -> ColumnElement[str | None]:
    """As `proved`, for a search of this batch in the enclosing query.

    A search ends without a hold only if its own trial has proved a gain. So only those searches are worked out one by
    one whose change another run may have tried.
    """
    own, other = aliased(Trial), aliased(Trial)
    tries = select(Step.given["trial"]["run"].astext).where(Step.id == other.step_id).scalar_subquery()
    names_it = (other.run_id > Run.id) & (tries == cast(Run.number, Text))
    ids = select(Run.id).join(own, own.run_id == Run.id).join(other, other.project_id == own.project_id)
    ids = ids.where(
        batches.members(batch), other.run_id != Run.id, (other.candidate == own.candidate) | names_it
    )
    retried = defaultdict(list)
    for run in session.scalars(select(Run).where(among(Run.id, session.scalars(ids).all()))).all():
        retried[proved(session, run)].append(run.id)
    won = exists().where(Trial.run_id == Run.id, Trial.verdict == "better")
    found = case(
        *((among(Run.id, alike), result) for result, alike in retried.items() if result),
        (Run.selected.is_(None) | Run.hold.is_not(None), _NOT_PROVED),
        (won, "better"),
        else_="cheaper",
    )
    return case((Run.outcome.in_(_SEARCHED), found))


def left_out(row: LeftOut) -> RepositoryView:
    return _repository(row["repo"], row["outcome"], row["reason"])


def report(session: Session, batch: Batch) -> Report:
    of_runs, met = repositories(session, batch.kind, batches.members(batch))
    rows = [*of_runs.values(), *map(left_out, batch.left_out)]
    return Report(
        **view(session, batch),
        has_candidates=bool(RUN_KINDS[batch.kind].traits.candidates),
        repositories=rows,
        probed=recurring.distinct(row for row in rows if row["turns"] is not None),
        friction=recurring.friction(met),
        findings=recurring.findings(rows),
        # An editor that saw rollouts of a suite would spoil its tasks for later trials.
        draft=f"rsi bulk draft b{batch.number}"
        if met and not RUN_KINDS[batch.kind].traits.own_suite
        else None,
    )


def _repository(
    repo: str, outcome: str, reason: str | None, run: Run | None = None, results: Sequence[Result] = ()
) -> RepositoryView:
    pinned = next((result for result in results if isinstance(result, Pinned)), None)
    # In this column `failed` means the verifier, so a run that could not be carried out is `errored`.
    unprobed = "errored" if outcome == "failed" else outcome
    findings = next((result.findings for result in results if isinstance(result, Linted)), None)
    return RepositoryView(
        repo=repo,
        ref=run.submitted["source"].get("ref") if run else None,
        run=str(run.number) if run else None,
        project=run.project.key if run else None,
        checkout=run.submitted["source"].get("location") if run else None,
        pending=run is not None and run.outcome == "pending",
        at_gate=False,
        needs_trial=None,
        adoption=None,
        revert=None,
        host=pinned.host if pinned else None,
        model=(pinned.solver or None) if pinned else None,
        outcome=outcome,
        result=(run and run.result) or unprobed,
        usd=float(run.usd) if run else 0,
        max_usd=pinned.resolved.settings.max_usd if pinned else None,
        pass_rate=run.pass_rate if run else None,
        turns=run.turns if run else None,
        tool_errors=run.tool_errors if run else None,
        always_on=run.always_on if run else None,
        harness_size=pinned.harness_size if pinned else None,
        reason=reason or (pinned.skipped if pinned else None),
        overruled=pinned.resolved.overruled if pinned else [],
        detected=_detected(pinned) if pinned else None,
        findings=findings,
    )


def _detected(pinned: Pinned) -> Detection | None:
    if (found := pinned.detected) and pinned.verifier_passed is False:
        caveat = "the verifier fails before any change, so a failure counts as unverified"
        return {**found, "note": f"{found['note']}; {caveat}"}
    return found
