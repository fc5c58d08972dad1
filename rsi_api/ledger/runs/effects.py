"""What a step changes in the ledger besides its own row. Each effect happens once, under the lock of its run."""

from collections.abc import Callable
from typing import Any

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import adoptions, fleet_changes, learning, proofs
from rsi_api.ledger.history import library
from rsi_api.ledger.money import connections
from rsi_api.ledger.runs import inputs, lifecycle, locks, trials
from rsi_api.ledger.tables import Run, Step
from rsi_core.evolution.records import SuitePacked
from rsi_core.missions.lesson import Lesson
from rsi_core.runs.steps import Diagnosed, Pinned, Rated, Reflected, Reviewed
from rsi_core.trials.suite import PACKED


def _pin(session: Session, run: Run, _step: Step, pinned: Pinned) -> None:
    run.resolved, run.host = pinned.resolved, pinned.host
    run.connections = connections.of_models(pinned.solver, pinned.editor, pinned.baseline)
    if run.traits.applies:
        fleet_changes.supersede(session, run)


def _add_connections(_session: Session, run: Run, _step: Step, rated: Rated) -> None:
    named = connections.of_models(*(rate.model for rate in rated.rates.values()))
    run.connections = sorted({*run.connections, *named})


def _take_suite(session: Session, run: Run, _step: Step, _packed: SuitePacked) -> None:
    inputs.take_suite(session, run, PACKED.validate_json(blobs.read(session, run, "suite")))


def _learn(session: Session, run: Run, step: Step, reflected: Reflected) -> None:
    adoption = adoptions.get(session, run.team_id, step.gate.adoption or 0)
    learning.learn(session, run, adoption, Lesson.model_validate(reflected.model_dump()))


def _write_lessons(session: Session, run: Run, _step: Step, diagnosed: Diagnosed) -> None:
    library.write(session, run, diagnosed.lessons)


def _ask_for_load_check(session: Session, run: Run, step: Step, reviewed: Reviewed) -> None:
    proofs.ask_for_load_check(session, run, step.gate, reviewed.review)


def _keep_lock(session: Session, run: Run) -> None:
    if not proofs.is_checking(session, run):
        locks.keep(session, run, lifecycle.KEPT_FOR_ADOPTION)


def _free_lock(session: Session, run: Run) -> None:
    if (lock := locks.of(session, run.project_id)) and lock.run_id == run.id:
        lock.kept_until = None
    lifecycle.pass_lock_on(session, run.project_id)


ON_RESULT: dict[str, Callable[[Session, Run, Step, Any], None]] = {
    "snapshot": _pin,
    "forecast": _add_connections,
    "pack": _take_suite,
    "reflect": _learn,
    "diagnose": _write_lessons,
    "arrange": trials.begin,
    "review": _ask_for_load_check,
}
# When the step's last attempt has failed.
ON_FAILURE: dict[str, Callable[[Session, Run, Step], None]] = {"adopt": adoptions.abandon_undelivered}
# When the step has ended in any way: with a result, failed or cancelled.
ON_END: dict[str, Callable[[Session, Run], None]] = {
    "load": _keep_lock,
    "crosscheck": _keep_lock,
    "adopt": _free_lock,
}
