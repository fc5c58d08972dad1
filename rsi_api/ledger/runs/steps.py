"""Reading and adding a run's steps and notes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Text, bindparam, exists, func, literal_column, select
from sqlalchemy.orm import Session

from rsi_api.ledger import states
from rsi_api.ledger.database import among, wake_after_commit
from rsi_api.ledger.tables import Attempt, Note, Run, Step
from rsi_core.errors import NotFound
from rsi_core.runs import steps
from rsi_core.runs.registry import STEP_KINDS
from rsi_core.runs.results import Results
from rsi_core.text import storable

# Spelled out in the SQL, or a prepared statement could not use the indexes that hold only such steps.
READY, RUNNING = literal_column("'ready'", Text), literal_column("'running'", Text)
ACTIVE = (Step.state == READY) | (Step.state == RUNNING)
IS_REFERENCE = Step.given["role"].astext == "reference"
# With the reference probes, these kinds of step measure the harness as it was.
MEASURING = ("snapshot", "suggest", "lint", "score")
_OF_RUN = select(Step).where(Step.run_id == bindparam("run")).order_by(Step.id)
_UNTALLIED = _OF_RUN.with_only_columns(Step.name, Step.kind, Step.given, Step.recorded).where(~Step.tallied)


def of(session: Session, run: Run) -> Sequence[Step]:
    return session.scalars(_OF_RUN, {"run": run.id}).all()


def so_far(session: Session, run: Run) -> tuple[list[str], Results]:
    """The names of the steps that are in no tally, oldest first, and the results of those steps."""
    rows = session.execute(_UNTALLIED, {"run": run.id}).all()
    return [row.name for row in rows], Results(
        (STEP_KINDS[kind].input.model_validate(given), STEP_KINDS[kind].read(recorded))
        for _, kind, given, recorded in rows
        if recorded is not None
    )


def named(session: Session, run: Run, name: str) -> Step:
    step = session.scalar(select(Step).where(Step.run_id == run.id, Step.name == name))
    if step is None:
        raise NotFound(f"Run {run.number} has no step {name}.")
    return step


def results(rows: Iterable[Step]) -> Results:
    return Results((step.spec, result) for step in rows if (result := step.result))


def all_results(session: Session, run: Run) -> Results:
    """With those in a tally too, so this takes time in proportion to the run's length."""
    return results(of(session, run))


def measurements(session: Session, which_runs: ColumnElement[bool]) -> dict[int, list[steps.Result]]:
    """By run, what measures the harness as it was: snapshots, reference probes, scores, sessions and lints."""
    measures = Step.kind.in_(MEASURING) | IS_REFERENCE
    query = select(Step.run_id, Step.kind, Step.recorded).join(Run)
    query = query.where(which_runs, measures, Step.state == "done")
    found = defaultdict(list)
    for run_id, kind, recorded in session.execute(query.order_by(Step.id)):
        found[run_id].append(STEP_KINDS[kind].read(recorded or {}))
    return found


def with_friction(session: Session, which_runs: ColumnElement[bool], error: str) -> list[tuple[Run, Step]]:
    """Each run that met this error, with the first reference probe that did."""
    met = Step.recorded.contains({"friction": [{"error": error}]})
    query = select(Run, Step).join(Step, Step.run_id == Run.id).where(which_runs, IS_REFERENCE, met)
    rows = session.execute(query.order_by(Run.id, Step.id.desc()))
    return list({run.id: (run, step) for run, step in rows}.values())


def active(session: Session, run: Run, kind: str) -> Step | None:
    return session.scalar(select(Step).where(Step.run_id == run.id, Step.kind == kind, ACTIVE).limit(1))


def any_active() -> ColumnElement[bool]:
    """Whether the run in the enclosing query has a step that waits or works."""
    return exists().where(Step.run_id == Run.id, ACTIVE)


def add(session: Session, run: Run, spec: steps.Step) -> Step:
    kind = STEP_KINDS[spec.kind]
    queue = kind.queue or run.submission.queues[0]
    hostless = kind.hostless or ((run.fake or run.traits.applies) and not kind.stub_model)
    # A remote's host is known only once it has been fetched, which any worker can do.
    unknown = (
        spec.kind == "snapshot" and run.submission.host is None and run.submission.source.type == "remote"
    )
    host = spec.host if isinstance(spec, steps.CrossCheckStep) else run.host
    step = Step(
        team_id=run.team_id,
        run_id=run.id,
        name=spec.name,
        kind=spec.kind,
        queue=queue,
        bulk=run.batch is not None,
        host=None if hostless or unknown else host,
        given=spec.model_dump(exclude_defaults=True),
        state="ready",
    )
    session.add(step)
    wake_after_commit(session, queue)
    return step


def suspend(session: Session, run_ids: Sequence[int], *where: ColumnElement[bool]) -> None:
    """For runs or trials that have ended. Workers learn of it at their next renewal, and kill the agents."""
    own = Step.kind.not_in([name for name, kind in STEP_KINDS.items() if kind.aftermath])
    unfinished = states.move_all(Step, states.SUSPENDED).where(
        among(Step.run_id, run_ids), ACTIVE, own, *where
    )
    if ids := session.scalars(unfinished.returning(Step.id)).all():
        session.execute(states.move_all(Attempt, "cancelled").where(open_attempts(ids)))


def open_attempts(step_ids: Sequence[int]) -> ColumnElement[bool]:
    return among(Attempt.step_id, step_ids) & Attempt.ending.is_(None)


def unsuspend(session: Session, run_ids: Sequence[int]) -> set[int]:
    """Make these runs' suspended steps ready. Returns the ids of the runs that had any."""
    resumed = states.move_all(Step, "ready").where(
        among(Step.run_id, run_ids), Step.state == states.SUSPENDED
    )
    ready = session.execute(resumed.values(not_before=func.now()).returning(Step.run_id, Step.queue)).all()
    for _, queue in ready:
        wake_after_commit(session, queue)
    return {run_id for run_id, _ in ready}


def next_label(session: Session, run: Run, kind: str) -> str:
    return str(1 + sum(step.kind == kind for step in of(session, run)))


def note(session: Session, run: Run, text: str) -> None:
    text = storable(text)
    if not session.scalar(select(exists().where(Note.run_id == run.id, Note.text == text))):
        session.add(Note(team_id=run.team_id, run_id=run.id, text=text))
