"""What has changed between two batches, from the results that the ledger holds."""

from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, joinedload

from rsi_api.ledger.access import teams
from rsi_api.ledger.adoption import benefits
from rsi_api.ledger.runs import batches, locks, steps
from rsi_api.ledger.tables import Batch, Run, Step, Tick
from rsi_core.comparison import changes
from rsi_core.comparison.changes import Evidence, Finding, Identity, Probe
from rsi_core.errors import UsageError
from rsi_core.evolution.wording import gain
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Identified, Pinned, Probed, SeriesStep
from rsi_core.wire.changes import Changes
from rsi_core.wire.views import UNFINISHED

_VOID = {None: "has not ended", "failed": "errored", "aborted": "was stopped"}
COMPARED = ("probe", "loop", "score", "lint", "evolve")
_LOOKED_AT = 10
_PASSED = {"passed": True, "failed": False}


def latest_like(session: Session, earlier: Batch) -> Batch:
    """The newest batch of the same schedule, or else of the same kind and task."""
    later = select(Batch).where(Batch.team_id == earlier.team_id, Batch.number > earlier.number)
    own_ticks = select(Tick).filter_by(team_id=earlier.team_id)
    if tick := session.scalar(own_ticks.filter_by(batch=earlier.number)):
        later = later.where(Batch.number.in_(select(Tick.batch).filter_by(schedule_id=tick.schedule_id)))
    alike = later.filter_by(kind=earlier.kind, task=earlier.task, fake=earlier.fake)
    if found := session.scalar(alike.order_by(Batch.number.desc()).limit(1)):
        return found
    raise UsageError(
        f"No later batch repeats b{earlier.number}. "
        f"Name the one to compare with it: rsi bulk report BATCH --since b{earlier.number}"
    )


def last_before(session: Session, batch: Batch) -> Batch | None:
    """The one that its schedule found it worse than, or else the last like it that shares a repository."""
    if batch.kind not in COMPARED:
        return None
    alike = select(Batch).filter_by(team_id=batch.team_id, kind=batch.kind, task=batch.task, fake=batch.fake)
    if tick := session.scalar(select(Tick).filter_by(team_id=batch.team_id, batch=batch.number)):
        if tick.worse_than:
            return teams.batch(session, batch.team_id, tick.worse_than)
        alike = alike.where(Batch.number.in_(select(Tick.batch).filter_by(schedule_id=tick.schedule_id)))
    own = select(Run.project_id).where(batches.members(batch)).correlate(None)
    finished = select(Run.id).where(Run.project_id.in_(own), Run.outcome.not_in(UNFINISHED)).limit(1)
    alike = alike.where(Batch.number < batch.number).order_by(Batch.number.desc()).limit(_LOOKED_AT)
    earlier = session.scalars(alike).all()
    return next((each for each in earlier if session.scalar(finished.where(batches.members(each)))), None)


def repeats(session: Session, team_id: int) -> list[Batch]:
    """Of the newest batches that have ended, those that repeat an earlier one."""
    live = exists().where(Run.team_id == Batch.team_id, Run.batch == Batch.number, locks.LIVE)
    ended = select(Batch).where(Batch.team_id == team_id, Batch.kind.in_(COMPARED), ~live)
    newest = session.scalars(ended.order_by(Batch.number.desc()).limit(_LOOKED_AT)).all()
    return [batch for batch in newest if last_before(session, batch)]


def since(session: Session, batch: Batch, earlier: Batch, only: Collection[str] | None = None) -> Changes:
    """`only` holds the keys of the projects to compare."""
    new, old = f"b{batch.number}", f"b{earlier.number}"
    if earlier.number >= batch.number:
        raise UsageError(f"Batch {old} is not earlier than {new}. Give --since the earlier of two batches.")
    if earlier.kind != batch.kind:
        raise UsageError(
            f"Batch {new} is of the kind {batch.kind}, and {old} of {earlier.kind}. Name two of one kind."
        )
    if earlier.fake != batch.fake:
        raise UsageError(f"Only one of {old} and {new} had the fake agent, so they cannot be compared.")
    before, after = (
        {key: found for key, found in _evidence(session, each).items() if only is None or key.project in only}
        for each in (earlier, batch)
    )
    return changes.between(old, before, new, after)


def _evidence(session: Session, batch: Batch) -> dict[Identity, Evidence]:
    measures = Step.kind.in_(("snapshot", "identify", "score", "lint")) | steps.IS_REFERENCE
    done = select(Step).join(Run).where(batches.members(batch), measures, Step.state == "done")
    by_run = defaultdict(list)
    for step in session.scalars(done.order_by(Step.id)):
        by_run[step.run_id].append(step)
    found, rows = {}, Counter[Identity]()
    runs = select(Run).where(batches.members(batch)).options(joinedload(Run.project)).order_by(Run.id)
    for run in session.scalars(runs).all():
        identity = Identity(run.project.key, run.submitted["source"].get("ref"), run.submitted["task"])
        name = run.submitted.get("listed_as") or identity.project
        evidence = Evidence(f"{name} at {identity.ref}" if identity.ref else name)
        found[identity._replace(twins=rows[identity])] = evidence
        rows[identity] += 1
        # The probes that end first are no fair sample, so a run that was cut short is evidence for nothing.
        if run.outcome is None or run.outcome in UNFINISHED:
            evidence.void = _VOID.get(run.outcome, "reached a cap")
        elif run.traits.trains:
            evidence.gain = gain(benefits.of_search(session, run))
        else:
            _gather(evidence, steps.results(by_run[run.id]))
            if not evidence.probes and evidence.findings is None:
                evidence.void = "measured nothing"
    for row in batch.left_out:
        found[Identity(row["repo"], None, "")] = Evidence(row["repo"], void="was left out")
    return found


def _gather(evidence: Evidence, results: Results) -> None:
    """The results are in the order of their steps, so a suite's tasks are known before its rollouts."""
    tasks: list[str] = []
    for name, result in results.items():
        match result:
            case Pinned():
                evidence.judge = result.resolved.settings.verifier
                evidence.has_pass_rate = result.can_blame_agent
            case Identified():
                evidence.judge, tasks = result.suite, result.tasks
            case Linted():
                evidence.findings = [
                    Finding(each["path"], each["line"], each["kind"], each["message"])
                    for each in result.findings
                ]
            case Probed() if result.status != "errored":
                task = tasks[step.task] if isinstance(step := results.steps[name], SeriesStep) else ""
                errors = frozenset(each.error for each in result.friction)
                evidence.probes.setdefault(task, []).append(Probe(_PASSED.get(result.status), errors))
