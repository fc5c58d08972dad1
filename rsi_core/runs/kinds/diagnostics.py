"""The kinds of run that only look at a set-up: `check`, `tryout`, `access` and `forecast`."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from rsi_core.evolution.request import Evolution
from rsi_core.forecast.records import Stage
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.apply import ApplyRun
from rsi_core.runs.kinds.evolve import EvolveRun
from rsi_core.runs.kinds.lint import LintRun
from rsi_core.runs.kinds.loop import LoopRun
from rsi_core.runs.kinds.probe import ProbeRun
from rsi_core.runs.kinds.score import ScoreRun
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.runs.steps import Step
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.schema import Settings
from rsi_core.text import count
from rsi_core.wire.requests import Name, Trial

# The kinds that a batch can run, and that a diagnostic can prepare for.
# Each plan begins with a snapshot, unless it only lints.
BULK_KINDS: dict[str, type[Submission]] = {
    "loop": LoopRun,
    "probe": ProbeRun,
    "evolve": EvolveRun,
    "lint": LintRun,
    "apply": ApplyRun,
    "score": ScoreRun,
    "trial": TrialRun,
}


class Diagnostic(Submission):
    # The kind of its only step.
    step: ClassVar[str]

    # The kind of run that it prepares for.
    intent: str | None = None

    @property
    def intended(self) -> Traits:
        return BULK_KINDS.get(self.intent or "", type(self)).traits

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind=self.step))
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        """It describes the probes whose set-up it checks."""
        return self.with_agent(count(settings.k, "probe"), settings.solver_model, settings, host)


class CheckRun(Diagnostic):
    """For `rsi doctor`: try the host, the models and the verifier."""

    traits, step = Traits(listed=False), "check"

    kind: Literal["check"] = "check"
    # Whether to make one small model call.
    call_model: bool = False


class Tryout(Record):
    # The user agreed that the commands run even on a worker that has no sandbox.
    without_sandbox: bool = False
    # Paths from the project's folder. The tests in them are not the project's.
    submodules: list[Name] = []


class TryoutRun(Diagnostic):
    """For `rsi init`: run the `setup` and the verifier in the run's settings."""

    traits, step = Traits(listed=False, needs_model=False), "tryout"

    kind: Literal["tryout"] = "tryout"
    tryout: Tryout

    def describe(self, settings: Settings, host: str) -> str:
        return "a setup and a verifier without a model, at no cost"


class AccessRun(Diagnostic):
    """For a batch's `--dry-run`: fetch the repository, read its settings and look up its models."""

    traits, step = Traits(listed=False, files="either", verifies=False), "snapshot"

    kind: Literal["access"] = "access"


class ForecastRun(Diagnostic):
    """The forecast for a run that is not submitted yet."""

    traits, step = Traits(listed=False, files="either", verifies=False), "forecast"

    kind: Literal["forecast"] = "forecast"
    # For the intent `evolve`.
    evolution: Evolution = Evolution()
    # For the intent `trial`.
    trial: Trial | None = None

    def stages(self, settings: Settings) -> list[Stage]:
        intended = BULK_KINDS.get(self.intent or "")
        return intended.model_construct(**dict(self)).stages(settings) if intended else []

    @model_validator(mode="after")
    def _asks_for_a_forecast(self) -> Self:
        if not self.forecast:
            raise ValueError("a forecast needs `forecast`, and an `intent` that calls a real model")
        return self
