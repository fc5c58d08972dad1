"""`rsi probe`: run the agent on a task with today's harness."""

from typing import Literal

from rsi_core.forecast.records import Stage
from rsi_core.runs.board import Board, End
from rsi_core.runs.steps import ProbeStep, Step
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.schema import Settings
from rsi_core.text import count


class ProbeRun(Submission):
    # Nobody waits to adopt from a batch's probes, so they need not wait for the lock.
    traits = Traits(lock="outside_batches", history=True, counts="probes")

    kind: Literal["probe"] = "probe"

    def plan(self, board: Board, settings: Settings) -> End:
        probe_references(board, settings)
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        return self.with_agent(count(settings.k, "probe"), settings.solver_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("probe", settings.k)]


def probe_references(board: Board, settings: Settings) -> list[str]:
    """Returns the labels of the probes that have a result."""
    board.require(Step(kind="snapshot"))
    probes = [ProbeStep(kind="probe", label=f"ref{i}", role="reference") for i in range(settings.k)]
    board.run(probes)
    return board.wait(probes)
