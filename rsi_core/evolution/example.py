"""Two rollouts of one training task, which show best what a search's edits have changed."""

from dataclasses import dataclass

from rsi_core.errors import Invalid
from rsi_core.evolution import records
from rsi_core.evolution.rounds import TrainStep
from rsi_core.runs.results import Results
from rsi_core.trials import series


@dataclass(frozen=True)
class Example:
    task: int
    # The labels of a rollout that a kept edit answered, and of one with that edit.
    before: str
    after: str
    # What the edit's editor wrote about it.
    notes: str
    training: list[int]


def of(results: Results) -> Example:
    """Pass all the results of a search that has kept an edit."""
    progress = records.progress(results)
    assert progress
    kept = [edit for edit in progress.edits if edit.fate == "kept"]
    done = [(step, result) for step, result in series.scored(results) if isinstance(step, TrainStep)]
    tasks, training = {step.label: step.task for step, _ in done}, sorted(progress.divided.training)
    ranked = [
        (
            (result.status == "passed", edit.score.wins - edit.score.losses, step.rollout),
            Example(step.task, answered.rollout, step.label, edit.notes, training),
        )
        for edit in kept
        for answered in edit.answers
        for step, result in done
        if edit.number in step.edits and step.task == tasks[answered.rollout]
    ]
    if not ranked:
        raise Invalid(
            "No kept edit has a rollout on a task that it answered, so there is no evidence to learn from."
        )
    return max(ranked, key=lambda each: each[0])[1]
