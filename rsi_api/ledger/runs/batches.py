"""Batches: submitted whole, stopped and retried together, and limited by one cap."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger import states
from rsi_api.ledger.access import teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import gate
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import Database
from rsi_api.ledger.money import quotas
from rsi_api.ledger.runs import inputs, lifecycle, locks, steps
from rsi_api.ledger.tables import Batch, Call, Project, Run, Step
from rsi_core.errors import EmptyRepository, NotFound, Refused, UsageError
from rsi_core.metering.allowance import CapBalance
from rsi_core.runs import steps as specs
from rsi_core.runs.kinds.diagnostics import BULK_KINDS, AccessRun
from rsi_core.runs.registry import RUN_KINDS, kinds_where
from rsi_core.runs.submission import Submission
from rsi_core.text import dollars, storable
from rsi_core.wire.batches import Member, NewBatch, Retry
from rsi_core.wire.requests import Checkout
from rsi_core.wire.views import Problem

CAP = "batch_usd"
# How many runs one transaction resumes. Claims wait for it meanwhile.
_RETRIED_AT_ONCE = 500


def members(batch: Batch) -> ColumnElement[bool]:
    return (Run.team_id == batch.team_id) & (Run.batch == batch.number)


def latest(session: Session, caller: Caller) -> Batch:
    """The caller's own newest batch, else the team's."""
    real = select(Batch).where(
        Batch.team_id == caller.team_id, Batch.kind.in_(kinds_where(lambda traits: traits.listed))
    )
    if found := session.scalar(real.order_by(Batch.user_name != caller.user, Batch.number.desc()).limit(1)):
        return found
    raise NotFound("There is no batch yet. `rsi bulk probe FILE TASK` begins one.")


def submit(session: Session, caller: Caller, new: NewBatch) -> Batch:
    """All or nothing. A repository that cannot be reached, or may not be, fails later and alone."""
    if new.kind not in BULK_KINDS:
        raise UsageError(f"A batch's `kind` must be one of {', '.join(BULK_KINDS)}.")
    drafts = [lifecycle.draft(caller, _submission(new, member)) for member in new.members]
    kind = "access" if new.dry_run else new.kind
    team = teams.lock(session, caller.team_id)
    if new.key and (earlier := session.scalar(select(Batch).filter_by(team_id=team.id, key=new.key))):
        return earlier
    team.last_batch += 1
    batch = Batch(
        team_id=team.id,
        number=team.last_batch,
        user_name=caller.user,
        key=new.key,
        kind=kind,
        task=storable(new.task),
        fake=new.fake is not None,
        max_usd=new.max_usd,
        left_out=new.left_out,
    )
    session.add(batch)
    if not drafts:
        return batch
    pauses.require_open(session, drafts[0], RUN_KINDS[new.kind].traits.queues)
    if not new.fake and not new.dry_run:
        quotas.require_left(session, team)

    keys = sorted({member.project for member in new.members})
    session.execute(
        insert(Project).on_conflict_do_nothing(), [{"team_id": team.id, "key": key} for key in keys]
    )
    known = select(Project.key, Project.id).where(Project.team_id == team.id, Project.key.in_(keys))
    project_ids = dict(session.execute(known).all())
    for run, member in zip(drafts, new.members, strict=True):
        team.last_run += 1
        run.number, run.batch, run.project_id = team.last_run, batch.number, project_ids[member.project]
        # The reconciler takes the project's lock for it.
        if run.needs_lock:
            states.move(run, "in_line")
    session.add_all(drafts)
    session.flush()
    for run, member in zip(drafts, new.members, strict=True):
        if isinstance(member.source, Checkout):
            inputs.attach_checkout(session, run, member.source)
    for run in drafts:
        if not run.in_line:
            steps.add(session, run, specs.Step(kind="snapshot"))
    return batch


def _submission(new: NewBatch, member: Member) -> Submission:
    kind: Callable[..., Submission] = (
        partial(AccessRun, intent=new.kind) if new.dry_run else RUN_KINDS[new.kind]
    )
    return kind(
        task=member.task or new.task,
        domain=member.domain,
        project=member.project,
        origin=member.project,
        listed_as=member.repo,
        source=member.source,
        host=member.host,
        layers=[*new.layers, *member.layers],
        overrides=[*member.overrides, *new.overrides],
        fake=new.fake,
        handoff=new.handoff,
        queue=True,
    )


def stop(session: Session, caller: Caller, number: int) -> Batch:
    batch = lifecycle.own_batch(session, caller, number)
    # No run joins the batch, and none of its steps is claimed, while the team's row is locked.
    teams.lock(session, caller.team_id)
    lifecycle.abort(session, caller.user, members(batch))
    return batch


def decline(session: Session, caller: Caller, number: int) -> Batch:
    batch = lifecycle.own_batch(session, caller, number)
    gate.decline_all(session, caller, locks.lock_runs(session, members(batch), Run.outcome == "pending"))
    return batch


def retry(database: Database, caller: Caller, number: int, request: Retry) -> int:
    """Returns how many runs were resumed. That takes several transactions, so that claims go on in between."""
    with database.transaction() as session:
        ids = _to_retry(session, caller, number, request)
    resumed = 0
    for start in range(0, len(ids), _RETRIED_AT_ONCE):
        with database.transaction() as session:
            some = ids[start : start + _RETRIED_AT_ONCE]
            resumed += lifecycle.resume_all(session, caller, some, request.handoff)
    return resumed


def _to_retry(session: Session, caller: Caller, number: int, request: Retry) -> Sequence[int]:
    """Raise the cap if that is asked for. Returns the ids of the runs to resume."""
    batch = lifecycle.own_batch(session, caller, number)
    teams.lock(session, caller.team_id)
    code = Run.reason["code"].astext
    again = (Run.outcome == "failed") & (code != EmptyRepository.code)
    if request.stopped:
        again |= Run.outcome == "aborted"
    if request.max_usd:
        if request.max_usd <= (so_far := reserved(session, batch) + spent(session, batch)):
            raise UsageError(
                f"Batch b{number} has spent or reserved {dollars(so_far)}. Give a higher --max-usd."
            )
        batch.max_usd, batch.spent_out = request.max_usd, False
        again |= code == CAP
    elif batch.spent_out:
        raise Refused(f"Batch b{number} has reached its cap. Retry it with a higher --max-usd.")
    return session.scalars(select(Run.id).where(members(batch), again, ~Run.pruned).order_by(Run.id)).all()


def spent(session: Session, batch: Batch) -> float:
    return float(session.scalar(select(func.sum(Run.usd)).where(members(batch))) or 0)


def reserved(session: Session, batch: Batch) -> float:
    return quotas.reserved(session, exists().where(Run.id == Call.run_id, members(batch)))


def rooms(session: Session, run: Run) -> Iterator[CapBalance]:
    """What the cap of a run's batch leaves. The batch's row stays locked."""
    capped = select(Batch).filter_by(team_id=run.team_id, number=run.batch).where(Batch.max_usd.is_not(None))
    if run.batch and (batch := session.scalar(capped.with_for_update(key_share=True))) and batch.max_usd:
        running = select(func.count()).where(Step.run_id == Run.id, Step.state == "running", members(batch))
        # Reservations are read before spend, so a call that settles in between is counted twice and not missed.
        in_flight, name = reserved(session, batch), f"its batch's cap of {dollars(batch.max_usd)}"
        unspent = batch.max_usd - spent(session, batch)
        yield CapBalance(CAP, name, unspent, in_flight, max(1, session.scalars(running).one()))


def mark_spent_out(session: Session, run: Run) -> None:
    teams.batch(session, run.team_id, run.batch or 0).spent_out = True


def end_unaffordable(session: Session) -> None:
    """Once a batch's cap has refused a call, its runs that have not begun would only be refused too."""
    spent_out = exists().where(Batch.team_id == Run.team_id, Batch.number == Run.batch, Batch.spent_out)
    problem = Problem(code=CAP, message="The batch reached its cap before this run began.")
    lifecycle.end_all(session, "aborted_budget", problem, Run.state == "queued", spent_out)
