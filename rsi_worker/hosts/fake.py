"""The fake host: a deterministic agent that calls no model."""

from dataclasses import dataclass
from pathlib import Path

from rsi_core.metering.prices import Prices
from rsi_worker.hosts.agent_folder import REHEARSAL
from rsi_worker.hosts.protocol import Door, Invocation, Model
from rsi_worker.process.processes import Program
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox import BARE_PYTHON
from rsi_worker.sandbox.box import Box


@dataclass(frozen=True)
class Fake:
    job: Job

    def version(self) -> str:
        return "the fake agent"

    def model(self, wanted: str | None) -> Model:
        return Model("fake", "agent", Prices(), context_window=0, max_tokens=0)

    def program(self, invocation: Invocation, box: Box, door: Door | None) -> Program:
        script = Path(__file__).with_name("fake_agent.py")
        seconds = self.job.shell.variables.get("PI_RSI_FAKE_SECONDS") or "0"
        argv = [*BARE_PYTHON, str(script), str(self.job.submission.fake), seconds]
        return box.program(argv, stdin=invocation.prompt.encode(), reads=[script])

    def rehearsal(self, box: Box, door: Door, model: Model, *, extensions: bool) -> Program:
        return self.program(REHEARSAL, box, door)
