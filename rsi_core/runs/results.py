"""The results of a run's finished steps."""

from collections.abc import Iterable

from rsi_core.runs.steps import LoopStep, Result, Step
from rsi_core.wire.views import ProbeRole


class Results(dict[str, Result]):
    """By the name of the step, in the order in which the steps were planned."""

    def __init__(self, finished: Iterable[tuple[Step, Result]] = ()) -> None:
        self.steps: dict[str, Step] = {}
        for step, result in finished:
            self.add(step, result)

    def add(self, step: Step, result: Result) -> None:
        self.steps[step.name], self[step.name] = step, result

    def of(self, kind: str, role: ProbeRole | None = None) -> dict[str, Result]:
        """The results of one kind of step, by label."""
        return {
            step.label: self[name]
            for name, step in self.steps.items()
            if step.kind == kind and (role is None or step.expect(LoopStep).role == role)
        }
