"""The record of each part of a harness, and the results that hold those records."""

from collections.abc import Sequence

from rsi_core.harness.parts import Part
from rsi_core.pruning.views import Decision
from rsi_core.record import Record
from rsi_core.runs.candidates import Candidate
from rsi_core.runs.steps import Result, Step
from rsi_core.text import count

# The label of the step that builds the lean harness, and of that candidate.
LEAN = "lean"


class PartRecord(Record):
    part: Part
    # None for a part that waits for the screening.
    decision: Decision | None = None
    reason: str = ""
    # What it adds to the pass rate, as a share.
    effect: float | None = None
    interval: tuple[float, float] | None = None


class Split(Result):
    """The parts of the run's harness, as `protection.assess` lists them."""

    parts: list[PartRecord]
    # How many tasks the suite has, and how many rollouts the screening gets.
    tasks: int
    rollouts: int
    seed: int

    @property
    def open(self) -> list[Part]:
        """The parts that are to be screened."""
        return [each.part for each in self.parts if each.decision is None]

    def phrase(self) -> str:
        return f"{count(len(self.parts), 'part')}, {len(self.open)} to screen with seed {self.seed}"


class Lean(Result):
    """The same parts, each with its decision. The step saves the harness without the cut ones under its label."""

    parts: list[PartRecord]

    @property
    def cut(self) -> list[Part]:
        return [each.part for each in self.parts if each.decision == "cut"]

    def phrase(self) -> str:
        return f"cut {len(self.cut)} of {count(len(self.parts), 'part')}"

    def candidates(self, step: Step) -> Sequence[Candidate]:
        # The title gives no number, since the user may keep some of the parts.
        return [Candidate(label=step.label, title="Cut parts of the harness")] if self.cut else []
