"""`rsi suite make`: see that the tests pass, then try faults in rounds until enough of them have made tasks."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from rsi_core.errors import UsageError
from rsi_core.limits import MAX_SUITE_TASKS
from rsi_core.planting.records import Offer, Picked, PickStep, PlantStep, TriedFaults
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import TaskStep
from rsi_core.runs.submission import Traits, Upload
from rsi_core.settings.schema import Settings
from rsi_core.text import count
from rsi_core.trials.suite import Packed
from rsi_core.wire.requests import Sha

# A round is chosen from the outcomes of those before it, so small ones waste fewer tries and more slots.
_MAX_ROUND, _STEPS_OF_ROUND = 64, 16


class Making(Record):
    # With 0, the run only sees that the tests pass.
    count: Annotated[int, Field(ge=0, le=MAX_SUITE_TASKS)]
    offer: Sha
    seed: int

    @property
    def max_tries(self) -> int:
        return 10 * self.count + 40


class MakeRun(WithSuite):
    traits = Traits(files="surface", needs_model=False, continued_by="rsi suite make")

    kind: Literal["make"] = "make"
    # One task without a fault, which has the files and the check of all that are made.
    suite: Sha
    making: Making

    @property
    def uploads(self) -> dict[str, Upload]:
        return {"faults": Upload(self.making.offer, Offer.model_validate_json)}

    def check_suite(self, tasks: Sequence[Packed]) -> None:
        if len(tasks) != 1 or tasks[0].task.fault:
            raise UsageError("The suite that faults are planted in must be one task without a fault.")

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(TaskStep(kind="baseline", task=0))
        asked, kept, tried, rounds = self.making, 0, 0, 0
        while kept < asked.count and tried < asked.max_tries:
            rounds += 1
            # As many as would make the missing tasks, at the yield so far.
            enough = math.ceil((asked.count - kept) * (tried + 1) / (kept + 1))
            size = min(enough, _MAX_ROUND, asked.max_tries - tried)
            pick = PickStep(kind="pick", label=f"round{rounds}", size=size)
            if not (faults := board.require(pick).expect(Picked).faults):
                break
            each = math.ceil(len(faults) / _STEPS_OF_ROUND)
            steps = [
                PlantStep(kind="plant", label=f"faults{tried + at}", task=0, faults=faults[at : at + each])
                for at in range(0, len(faults), each)
            ]
            board.run(steps)
            board.wait(steps)
            done = (board.results[step.name] for step in steps)
            kept += sum(result.sound for result in done if isinstance(result, TriedFaults))
            tried += len(faults)
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        if not (asked := self.making).count:
            return "the tests of the last commit, to see that they pass"
        work = f"the tests on up to {asked.max_tries:,} faults, to make {count(asked.count, 'task')}"
        return f"{work}, {self.pace(settings)}, within {settings.max_run_minutes:g} minutes"
