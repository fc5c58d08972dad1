"""Batches: submitted whole, stopped and retried together, and limited by one cap."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, aliased

from rsi_api.ledger import states
from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import fleet_changes, gate
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import Database
from rsi_api.ledger.money import quotas
from rsi_api.ledger.runs import inputs, lifecycle, locks, steps, trials
from rsi_api.ledger.tables import Batch, Call, Project, Run, Step, Tick
from rsi_core.errors import EmptyRepository, NotFound, Refused, UsageError
from rsi_core.metering.allowance import CapBalance
from rsi_core.runs import steps as specs
from rsi_core.runs.kinds import lint
from rsi_core.runs.kinds.apply import FleetChange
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
    """The caller's own newest batch, else the team's. A schedule's must not take the place of one started by hand."""
    real = select(Batch).where(
        Batch.team_id == caller.team_id, Batch.kind.in_(kinds_where(lambda traits: traits.listed))
    )
    scheduled = exists().where(Tick.team_id == Batch.team_id, Tick.batch == Batch.number)
    if found := session.scalar(
        real.order_by(Batch.user_name != caller.user, scheduled, Batch.number.desc()).limit(1)
    ):
        return found
    raise NotFound("There is no batch yet. `rsi bulk probe FILE TASK` begins one.")


def submit(session: Session, caller: Caller, new: NewBatch) -> Batch:
    """All or nothing. A repository that cannot be reached, or may not be, fails later and alone."""
    if new.kind not in BULK_KINDS:
        raise UsageError(f"A batch's `kind` must be one of {', '.join(BULK_KINDS)}.")
    if lints := RUN_KINDS[new.kind].traits.lints:
        new = _for_linting(new)
    if change := fleet_changes.store(session, caller.team_id, new):
        untasked = [member.model_copy(update={"task": None}) for member in new.members]
        new = new.model_copy(update={"task": change.title, "members": untasked})
    drafts = [lifecycle.draft(caller, _submission(new, member, change)) for member in new.members]
    kind = "access" if new.dry_run else new.kind
    team = teams.lock(session, caller.team_id)
    if new.key and (earlier := session.scalar(select(Batch).filter_by(team_id=team.id, key=new.key))):
        return earlier
    if kind == "trial" and not new.fake:
        _require_untried(session, team.id, new.members)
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
    lifecycle.require_storage(session, drafts[0])
    pauses.require_open(session, drafts[0], RUN_KINDS[new.kind].traits.queues)
    if RUN_KINDS[new.kind].traits.needs_model and not new.fake and not new.dry_run:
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
    if on_suites := RUN_KINDS[kind].traits.own_suite:
        for key in sorted(keys, key=project_ids.__getitem__):
            locks.lock_project(session, team.id, key)
    session.add_all(drafts)
    session.flush()
    for run, member in zip(drafts, new.members, strict=True):
        if on_suites:
            lifecycle.apply_rules(team, run)
            try:
                inputs.attach(session, run)
            except UsageError as error:
                raise UsageError(f"{member.repo}: {error}") from None
        else:
            inputs.attach(session, run)
    for run in drafts:
        if not run.in_line:
            steps.add(session, run, specs.Step(kind="lint" if lints else "snapshot"))
    return batch


def _require_untried(session: Session, team_id: int, asked: Sequence[Member]) -> None:
    """Two commands at once have both found the same trials lacking. The team is locked."""
    numbers = [str(member.trial.run) for member in asked if member.trial]
    live = select(Run).filter_by(team_id=team_id, fake=False).where(locks.LIVE)
    if run := session.scalar(live.where(trials.tried_run(Run).in_(numbers)).order_by(Run.id).limit(1)):
        raise Refused(
            f"Run {run.number} is at work on one of these trials, so nothing was submitted. Repeat the command."
        )


def check(caller: Caller, new: NewBatch) -> None:
    """Raises if a member could never become a run. It writes nothing."""
    new = _for_linting(new) if RUN_KINDS[new.kind].traits.lints else new
    for member in new.members:
        lifecycle.draft(caller, _submission(new, member, None))


def _for_linting(new: NewBatch) -> NewBatch:
    """A model that the settings name would keep its runs from the workers that lack that model."""
    if new.dry_run:
        raise UsageError("A batch of the kind `lint` costs nothing, and has no dry run.")
    if any(isinstance(member.source, Checkout) != bool(member.findings) for member in new.members):
        raise UsageError(
            "In a batch of the kind `lint`, each checkout needs `findings`, and no remote has them."
        )
    bare: dict[str, object] = {"layers": [], "overrides": []}
    members = [member.model_copy(update={**bare, "task": None}) for member in new.members]
    return new.model_copy(update={**bare, "task": lint.TASK, "fake": None, "members": members})


def _submission(new: NewBatch, member: Member, change: FleetChange | None) -> Submission:
    kind: Callable[..., Submission] = (
        partial(AccessRun, intent=new.kind) if new.dry_run else RUN_KINDS[new.kind]
    )
    if RUN_KINDS[new.kind].traits.own_suite and not new.dry_run:
        if isinstance(member.source, Checkout) and not member.suite:
            raise UsageError(f"The checkout {member.repo} needs a `suite`.")
        # Each kind reads the one that is its own.
        kind = partial(kind, suite=member.suite, evolution=new.evolution, scoring=new.scoring)
    if new.kind == "trial" and not new.dry_run:
        if not (member.trial and member.trial.run) or member.trial.is_of_a_surface:
            raise UsageError(f"{member.repo} needs a `trial` that names only a run's candidate.")
        kind = partial(kind, trial=member.trial)
    if member.findings:
        kind = partial(kind, findings=member.findings)
    if change:
        kind = partial(kind, change=change, pr=new.pr)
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
    if aborted := lifecycle.abort(session, caller.user, members(batch)):
        detail = {"batch": f"b{number}", "owner": batch.user_name, "aborted_runs": aborted}
        audit.record(session, caller, "batch stop", detail)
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
    if batch.kind == "trial":
        # A later trial has taken the place of one that had spent nothing.
        later = aliased(Run)
        is_same = (later.project_id == Run.project_id) & (trials.tried_run(later) == trials.tried_run(Run))
        again &= (Run.usd > 0) | ~exists().where(is_same, later.id > Run.id, ~later.fake)
    return session.scalars(select(Run.id).where(members(batch), again, ~Run.pruned).order_by(Run.id)).all()


def with_friction(session: Session, team_id: int, number: int, error: str) -> list[tuple[Run, Step]]:
    return steps.with_friction(session, members(teams.batch(session, team_id, number)), error)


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


def unaffordable() -> ColumnElement[bool]:
    """Once a batch's cap has refused a call, its runs that have not begun would only be refused too."""
    spent_out = exists().where(Batch.team_id == Run.team_id, Batch.number == Run.batch, Batch.spent_out)
    return (Run.state == "queued") & spent_out


def end_unaffordable(session: Session) -> None:
    problem = Problem(code=CAP, message="The batch reached its cap before this run began.")
    lifecycle.end_all(session, "aborted_budget", problem, unaffordable())
