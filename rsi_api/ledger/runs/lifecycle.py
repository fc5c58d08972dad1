"""The life of a run: submitted, advanced by its plan, ended, stopped and resumed."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import states
from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import among, clock
from rsi_api.ledger.money import connections, quotas
from rsi_api.ledger.runs import continuation, forecasts, inputs, locks, retention, steps, trials, widths
from rsi_api.ledger.storage import usage
from rsi_api.ledger.tables import Adoption, Batch, Event, Lock, Run, Step, Team, Tick
from rsi_core.errors import NotFound, Refused, UsageError
from rsi_core.forecast.views import FORECAST
from rsi_core.missions import assembly
from rsi_core.repositories import addresses, projects
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.plan import plan
from rsi_core.runs.submission import Submission
from rsi_core.settings.requirement import required_by
from rsi_core.settings.schema import resolve
from rsi_core.text import dollars
from rsi_core.text.words import natural, slug
from rsi_core.trials import wording
from rsi_core.wire.requests import Checkout, Resumption, clean_task
from rsi_core.wire.views import UNFINISHED, Outcome, Problem

KEPT_FOR_ADOPTION = timedelta(seconds=30)
CAPS = ("maxUsd", "maxRunMinutes")


def get(session: Session, caller: Caller, number: int) -> Run:
    return of_team(session, caller.team_id, number)


def lock_own_run(session: Session, caller: Caller, number: int) -> Run:
    """Lock a run that the caller may stop, resume or decline."""
    run = locks.lock_run(session, get(session, caller, number).id)
    require_own(caller, number, run.user_name)
    return run


def require_own(caller: Caller, number: int, owner: str) -> None:
    if owner != caller.user:
        caller.require("maintainer", f"Run {number} is {owner}'s. Acting on another's run")


def own_batch(session: Session, caller: Caller, number: int) -> Batch:
    """A batch that the caller may add to, stop, retry or decline."""
    batch = teams.batch(session, caller.team_id, number)
    if batch.user_name != caller.user:
        caller.require("maintainer", f"Batch b{number} is {batch.user_name}'s. Acting on another's batch")
    return batch


def of_team(session: Session, team_id: int, number: int) -> Run:
    run = session.scalar(select(Run).where(Run.team_id == team_id, Run.number == number))
    if run is None:
        raise NotFound(f"There is no run {number}.", terminal="`rsi runs` lists them.")
    return run


def draft(caller: Caller, submission: Submission) -> Run:
    """A run that still lacks its number and its project. Raises for a submission that cannot become one."""
    if command := submission.traits.made_by:
        raise UsageError(f"Only `{command}` makes a run of the kind {submission.kind}.")
    submission = submission.model_copy(update={"task": clean_task(submission.task)})
    source, host = submission.source, rsi_hosts.get(submission.host)
    resolved = resolve([*(layer.on(host.layout) for layer in submission.layers), *submission.overrides])
    if not isinstance(source, Checkout):
        projects.check_address(source.url, source.ref)
    elif submission.traits.edits:
        assembly.check_budgets(resolved.settings, host.layout)
    return Run(
        team_id=caller.team_id,
        origin=submission.origin,
        user_name=caller.user,
        token_id=caller.token_id,
        key=submission.key,
        batch=submission.batch,
        sort_key=natural(submission.listed_as or submission.project),
        connections=connections.of_models(
            resolved.settings.solver_model, resolved.settings.editor_model, submission.baseline_model
        ),
        host=host.name,
        kind=submission.kind,
        domain=slug(submission.domain or projects.name(submission.project), "project"),
        fake=submission.fake is not None,
        submitted=submission.model_dump(),
        resolved=resolved,
        handoff=submission.handoff,
        state="queued",
    )


def submit(session: Session, caller: Caller, submission: Submission, *, local: bool) -> Run:
    run, source = draft(caller, submission), submission.source
    team = teams.lock(session, caller.team_id)
    repeated = select(Run).where(Run.token_id == caller.token_id, Run.key == submission.key)
    if submission.key and (earlier := session.scalar(repeated)):
        return earlier
    if not (local or isinstance(source, Checkout)):
        addresses.allowed(source.url, team.git_hosts)
    if submission.batch is not None:
        own_batch(session, caller, submission.batch)
    if not caller.has("maintainer") or team.second_person:
        run.submitted["adopting"] = False
    require_storage(session, run)
    apply_rules(team, run)
    team.last_run += 1
    run.number, run.project_id = team.last_run, locks.lock_project(session, team.id, submission.project).id
    session.add(run)
    session.flush()
    inputs.attach(session, run)
    if submission.supersedes:
        _supersede(session, run)
    _enter(session, team, run, submission.queue)
    return run


def require_storage(session: Session, run: Run) -> None:
    """A full store refuses new runs that would add evidence. Those that have begun go on, and can be resumed."""
    if run.traits.listed and run.traits.needs_model:
        usage.require_room(session, run.team_id)


def apply_rules(team: Team, run: Run) -> None:
    """Set those fields of a run on a suite that are not its submitter's to choose."""
    if isinstance(run.submission, WithSuite):
        run.submitted |= {"team_requires": required_by(team), "sides": None}


def _supersede(session: Session, run: Run) -> None:
    earlier = select(Run).filter_by(project_id=run.project_id, kind=run.kind, outcome="pending")
    for old in session.scalars(earlier.filter_by(user_name=run.user_name).with_for_update(key_share=True)):
        if old.submission.supersedes and not adoptions.is_under_way(session, old):
            close(session, [old.id])
            steps.note(session, old, f"run {run.number} has taken its place")


def close(session: Session, run_ids: Sequence[int]) -> None:
    """Give up the candidates of pending runs."""
    delivered = exists().where(Adoption.run_id == Run.id, Adoption.events.any(Event.kind == "delivered"))
    session.execute(states.move_all(Run, "adopted").where(among(Run.id, run_ids), delivered))
    session.execute(states.move_all(Run, "declined").where(among(Run.id, run_ids)))


def _admit(session: Session, team: Team, run: Run) -> None:
    pauses.require_open(session, run, run.submission.queues)
    if run.traits.needs_model and not run.fake:
        quotas.require_left(session, team)


def _enter(session: Session, team: Team, run: Run, queue: bool) -> None:
    _admit(session, team, run)
    if not run.needs_lock:
        _start(session, run)
        return
    pass_lock_on(session, run.project_id)
    if not queue:
        locks.require_free(session, run)
    states.move(run, "in_line")
    pass_lock_on(session, run.project_id)


def release_locks(session: Session, run_ids: Sequence[int]) -> None:
    """Drop the locks of runs that were ended or declined, and pass on at once those that a person waits for.

    The reconciler starts a batch's runs that are in line, as it does when they are submitted.
    """
    adopting = exists().where(Step.run_id == Lock.run_id, Step.kind == "adopt", steps.ACTIVE)
    session.execute(delete(Lock).where(among(Lock.run_id, run_ids), ~adopting))
    projects = select(Run.project_id).where(among(Run.id, run_ids)).correlate(None)
    awaited = select(Run.project_id).where(Run.project_id.in_(projects), locks.IN_LINE, Run.batch.is_(None))
    for project_id in session.scalars(awaited.distinct()).all():
        pass_lock_on(session, project_id)


def pass_lock_on(session: Session, project_id: int) -> None:
    """Drop the project's lock if nothing needs it, and start the run that has waited longest."""
    if lock := locks.of(session, project_id):
        if locks.is_needed(session, lock):
            return
        session.delete(lock)
    waiting = select(Run).where(Run.project_id == project_id, locks.IN_LINE)
    if run := session.scalar(waiting.order_by(Run.id).limit(1).with_for_update(key_share=True)):
        locks.take(session, run, run.user_name)
        states.move(run, "queued")
        _start(session, run)


def repair_lock(session: Session, run_id: int) -> None:
    pass_lock_on(session, locks.lock_run(session, run_id).project_id)


def _start(session: Session, run: Run) -> None:
    steps.unsuspend(session, [run.id])
    advance(session, run)


def advance(session: Session, run: Run) -> None:
    """Add the steps whose inputs are done, or end the run. The caller has locked the run."""
    known, results = steps.so_far(session, run)
    run.max_parallel = widths.of(session, run, results)
    board = plan(
        run.submission, run.settings, results, trials.tallies(run), trials.series(run), run.max_parallel
    )
    trials.record(session, run, board)
    if ending := board.end:
        run.selected, run.blamed = ending.selected, list(ending.blamed)
        reason = Problem(code=error.code, message=error.message) if (error := ending.error) else None
        if reason and error and error.on_page:
            reason["on_page"] = error.on_page
        end(session, run, ending.outcome, reason, ending.hold)
        return
    if known[-1:] == [FORECAST] and (objection := forecasts.objection(run, results)):
        end(session, run, *objection)
        return
    for spec in {spec.name: spec for spec in board.steps if spec.name not in known}.values():
        steps.add(session, run, spec)


def end(
    session: Session, run: Run, outcome: Outcome, reason: Problem | None = None, hold: str | None = None
) -> None:
    if reason:
        outcome, reason = _salvage(session, run, outcome, reason)
    states.move(run, outcome)
    run.reason, run.hold = reason, hold
    steps.suspend(session, [run.id])
    lock = locks.of(session, run.project_id)
    if lock and lock.run_id == run.id and run.submission.adopting and not run.hold:
        lock.kept_until = clock(session) + KEPT_FOR_ADOPTION
    pass_lock_on(session, run.project_id)
    retention.prune(session, [run.id])


def _salvage(session: Session, run: Run, outcome: Outcome, reason: Problem) -> tuple[Outcome, Problem | None]:
    if not (salvaged := run.submission.salvage(steps.so_far(session, run)[1])):
        return outcome, reason
    ending, lost = salvaged
    steps.note(session, run, f"{lost} was cut short: {reason['message']}")
    run.selected = ending.selected
    return ending.outcome, None


def cap_reached(run: Run) -> tuple[Outcome, Problem] | None:
    settings = run.settings
    if run.capped_usd >= settings.max_usd:
        message = f"The run has spent {dollars(float(run.usd))}, and its cap is {dollars(settings.max_usd)}."
        return "aborted_budget", Problem(code="max_usd", message=message)
    if run.seconds >= settings.max_run_minutes * 60:
        message = f"The run has worked for the {settings.max_run_minutes:g} minutes that its cap allows."
        return "aborted_timeout", Problem(code="max_run_minutes", message=message)
    return None


def stop(session: Session, caller: Caller, number: int) -> Run:
    run = lock_own_run(session, caller, number)
    if abort(session, caller.user, Run.id == run.id):
        audit.on_run(session, caller, "run stop", run)
    return run


def abort(session: Session, user: str, *where: ColumnElement[bool]) -> int:
    return end_all(session, "aborted", Problem(code="stopped", message=f"Stopped by {user}."), *where)


def end_all(session: Session, outcome: Outcome, reason: Problem, *where: ColumnElement[bool]) -> int:
    """End any number of runs unfinished, in a fixed number of statements. Returns how many were still going."""
    if ids := locks.lock_runs(session, locks.LIVE, *where):
        session.execute(states.move_all(Run, outcome).where(among(Run.id, ids)).values(reason=reason))
        steps.suspend(session, ids)
        release_locks(session, ids)
        retention.prune(session, ids)
    return len(ids)


def resume(session: Session, caller: Caller, number: int, request: Resumption) -> Run:
    team = teams.lock(session, caller.team_id)
    run = lock_own_run(session, caller, number)
    if command := run.traits.continued_by:
        raise Refused(
            f"Run {number} cannot be resumed, since its tasks would reach no suite.",
            terminal=f"Repeat your command, or run `{command}`. The tasks that it has made are kept.",
        )
    if request.trial:
        continuation.extend(session, run, request.trial)
        # A pending run may still have its project's lock, kept for an adoption.
        release_locks(session, [run.id])
    elif run.outcome not in UNFINISHED:
        raise _nothing_to_resume(session, run)
    if run.pruned:
        raise Refused(f"The evidence of run {number} was pruned, as keepRuns asks. Start a new run.")
    if any(key not in CAPS for layer in request.overrides for key in layer.values):
        raise UsageError("Only a run's caps can change when it is resumed.")
    before = run.settings
    run.resolved = run.resolved.override(request.overrides)
    if reached := cap_reached(run):
        raise _needs_higher_cap(reached[1])
    is_raised = {
        "max_usd": run.settings.max_usd > before.max_usd,
        "max_run_minutes": run.settings.max_run_minutes > before.max_run_minutes,
    }
    if run.reason and not is_raised.get(run.reason["code"], True):
        raise _needs_higher_cap(run.reason)
    _reopen(session, caller, [run], request)
    _enter(session, team, run, request.queue)
    return run


def _needs_higher_cap(reason: Problem) -> UsageError:
    field, unit = ("max_usd", "dollars") if reason["code"] == "max_usd" else ("max_minutes", "minutes")
    error = UsageError(
        reason["message"],
        terminal=f"Resume it with a higher --{field.replace('_', '-')}.",
        page=f"Give it a higher cap in {unit}.",
        field=field,
    )
    # A reason that is worded for pages names the cap already.
    error.on_page = reason.get("on_page", error.on_page)
    return error


def _nothing_to_resume(session: Session, run: Run) -> Refused:
    said = f"Run {run.number} is {run.outcome or run.state}, so there is nothing to resume."
    last = trials.of_run(session, run)[-1:]
    if not last or continuation.why_not(session, run):
        return Refused(said)
    if not wording.is_undecided(trials.summary(session, last[0])):
        return Refused(said)
    more = f"Its trial is undecided: `{continuation.command(run, None)}` gives it more rollouts."
    return Refused(said, terminal=more)


def resume_all(session: Session, caller: Caller, run_ids: Sequence[int], handoff: str | None) -> int:
    """Resume those of a batch's runs that have not reached a cap of their own. Returns how many those were."""
    team = teams.lock(session, caller.team_id)
    ids = locks.lock_runs(session, among(Run.id, run_ids), Run.outcome.in_(UNFINISHED), ~Run.pruned)
    runs = [run for run in session.scalars(select(Run).where(among(Run.id, ids))) if not cap_reached(run)]
    for run in runs:
        require_own(caller, run.number, run.user_name)
    for run in {(run.user_name, run.fake, run.kind, *run.submission.queues): run for run in runs}.values():
        _admit(session, team, run)
    _reopen(session, caller, runs, Resumption(handoff=handoff))
    in_line = [run.id for run in runs if run.needs_lock]
    session.execute(states.move_all(Run, "in_line").where(among(Run.id, in_line)))
    free = [run for run in runs if not run.needs_lock]
    # A run with a step to do is planned again when that step ends.
    busy = steps.unsuspend(session, [run.id for run in free])
    for run in free:
        if run.id not in busy:
            advance(session, run)
    return len(runs)


def _reopen(session: Session, caller: Caller, runs: Sequence[Run], request: Resumption) -> None:
    """The steps whose errors ended a run are tried again."""
    ids = [run.id for run in runs]
    blamed = exists().where(Run.id == Step.run_id, Run.blamed.has_key(Step.name))
    session.execute(
        states.move_all(Step, states.SUSPENDED).where(among(Step.run_id, ids), blamed).values(failures=0)
    )
    # Results were erased, so the plan must count the rollouts again.
    session.execute(update(Step).where(among(Step.run_id, ids), Step.tallied).values(tallied=False))
    reopened = states.move_all(Run, "queued").where(among(Run.id, ids)).values(tallies={}, series={})
    session.execute(reopened.values(blamed=[], handoff=request.handoff, token_id=caller.token_id))
    if batches := {run.batch for run in runs if run.batch}:
        scheduled = update(Tick).where(Tick.team_id == caller.team_id, Tick.batch.in_(batches))
        session.execute(scheduled.values(open=True))
    for run in runs:
        submission = run.submission
        overrides = [*submission.overrides, *request.overrides]
        forecast = submission.forecast and submission.forecast.model_copy(update={"ask": request.ask})
        changed = {"overrides": overrides, "adopting": False, "forecast": forecast}
        run.submitted = submission.model_copy(update=changed).model_dump()
