"""A search's records as the one view that the terminal, the gate and the dashboard show."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import benefits
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Run
from rsi_core.evolution import records
from rsi_core.evolution.records import EVOLVED, EditRecord
from rsi_core.evolution.views import AnsweredView, EditView, EvolutionView, RaceView
from rsi_core.evolution.wording import gain
from rsi_core.harness.diffs import unified
from rsi_core.runs.kinds.evolve import EvolveRun
from rsi_core.runs.results import Results
from rsi_core.trials.views import TrialView


def search_view(
    session: Session,
    run: Run,
    results: Results,
    trials: Sequence[TrialView],
    reviewed: tuple[str, str] | None = None,
) -> EvolutionView | None:
    """None unless the run has begun a search. `trials` are the run's own, and `reviewed` the gate's surfaces."""
    if not (found := records.progress(results)):
        return None
    finding = benefits.of_search(session, run, reviewed)
    has_diff = run.state == "done" and blobs.find(session, run, f"{EVOLVED}.changes")
    return EvolutionView(
        rounds=found.rounds,
        searched=found.end is not None,
        rollouts=found.spent,
        max_rollouts=run.submission.expect(EvolveRun).evolution.max_rollouts + run.submission.added_rollouts,
        training=list(found.divided.training.values()),
        held_out=list(found.divided.held_out.values()),
        edits=[_edit(each) for each in found.edits],
        diff=unified(surfaces.changes(session, run, EVOLVED)) if has_diff else "",
        verdict="worse" if finding == "worse" else trials[-1]["verdict"] if trials else None,
        proved=gain(finding),
    )


def _edit(record: EditRecord) -> EditView:
    return EditView(
        number=record.number,
        label=record.label,
        round=record.round,
        aim=record.aim,
        cause=record.cause,
        answers=[AnsweredView(rollout=each.rollout, task=each.task) for each in record.answers],
        notes=record.notes,
        diff=record.diff,
        fate=record.fate,
        training=RaceView(pairs=record.score.pairs, wins=record.score.wins, losses=record.score.losses),
    )
