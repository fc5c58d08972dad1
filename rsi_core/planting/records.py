"""What the steps of `rsi suite make` are asked, and what they answer."""

from collections.abc import Mapping

from rsi_core.faults.fault import Fault
from rsi_core.record import Record
from rsi_core.runs.steps import Result, Step, TaskStep
from rsi_core.text import count
from rsi_core.trials.views import SkippedTests, Soundness


class Offer(Record):
    """The faults that a run may try, by the ids that their tasks would have."""

    faults: dict[str, Fault]
    # Those that the suite has already.
    known: list[str] = []


class Baseline(Result):
    """The tests pass without a fault."""

    # Of the slowest run.
    seconds: float
    tests: int | None
    left_out: SkippedTests | None = None

    def phrase(self) -> str:
        return f"{count(self.tests, 'test') if self.tests else 'the tests'} passed in {self.seconds:.1f} s"


class PickStep(Step):
    size: int


class Picked(Result):
    faults: list[str]

    def phrase(self) -> str:
        return f"{count(len(self.faults), 'fault')} to try"


class PlantStep(TaskStep):
    faults: list[str]


class TriedFault(Record):
    id: str
    status: Soundness
    detail: str
    # Only a sound one has it.
    prompt: str | None = None


class TriedFaults(Result):
    faults: list[TriedFault]

    @property
    def sound(self) -> int:
        return sum(each.status == "sound" for each in self.faults)

    def phrase(self) -> str:
        return f"kept {self.sound} of {count(len(self.faults), 'fault')}"


def tried(results: Mapping[str, Result]) -> list[TriedFault]:
    return [each for result in results.values() if isinstance(result, TriedFaults) for each in result.faults]
