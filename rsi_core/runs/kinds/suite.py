"""`rsi suite mine` and `rsi suite check`: vet each task of a suite, and perhaps have its prompt rewritten."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rsi_core.errors import UsageError
from rsi_core.forecast.records import Stage
from rsi_core.limits import MAX_SUITE_TASKS
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.steps import TaskStep, Vetted
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.requirement import Requirement, aim_for
from rsi_core.settings.schema import Settings
from rsi_core.text import count
from rsi_core.trials.split import Sides
from rsi_core.trials.suite import Packed
from rsi_core.wire.requests import Sha
from rsi_core.wire.views import Queue


class WithSuite(Submission):
    """The base of the kinds that can work on a suite."""

    # The packed tasks.
    suite: Sha | None = None
    # What the team's gate required of a trial when the run was submitted. The ledger sets it.
    team_requires: list[Requirement] = []
    # The ledger sets this too, before `check_suite`. None if the run does not train and no search has met its tasks.
    sides: Sides | None = None

    @property
    def training(self) -> list[int]:
        """The positions of the tasks that editors may see, or have seen."""
        return self.sides.training if self.sides else []

    def aim(self, settings: Settings) -> Requirement | None:
        """The aim of a trial whose request names none. A team's rule can lengthen a trial, and never shortens it."""
        # A trial that aims at "no worse" stops sooner than one without an aim.
        return aim_for(settings.trial_aim, *(each for each in self.team_requires if each != "no-worse"))

    def check_suite(self, tasks: Sequence[Packed]) -> None:
        """Raises if the uploaded tasks do not fit the request."""

    def uses_free_slots(self, settings: Settings) -> bool:
        return (self.traits.own_suite or self.suite is not None) and settings.max_parallel is None

    @model_validator(mode="after")
    def _has_tasks(self) -> Self:
        if self.traits.own_suite and self.suite is None and self.source.type != "remote":
            raise ValueError(f"a {self.kind} run of a checkout needs a `suite`")
        return self


class Vetting(Record):
    tasks: Annotated[int, Field(ge=1, le=MAX_SUITE_TASKS)]
    repeats: Annotated[int, Field(ge=1, le=20)]
    # Have a model write each sound task's prompt.
    rewrite: bool = False
    # Whether its command adds the sound tasks to a suite.
    mining: bool = False


class SuiteRun(WithSuite):
    traits = Traits(files="surface", needs_model=False)

    kind: Literal["suite"] = "suite"
    suite: Sha
    vetting: Vetting

    @property
    def queues(self) -> tuple[Queue, ...]:
        return ("probe", "edit") if self.vetting.rewrite else ("probe",)

    def check_suite(self, tasks: Sequence[Packed]) -> None:
        if self.vetting.tasks != len(tasks):
            raise UsageError(f"The suite has {len(tasks)} tasks, not {self.vetting.tasks}.")

    def plan(self, board: Board, settings: Settings) -> End:
        steps = [TaskStep(kind="vet", label=f"task{task}", task=task) for task in range(self.vetting.tasks)]
        steps += [
            step.model_copy(update={"kind": "rewrite"})
            for step in steps
            if self.vetting.rewrite
            and isinstance(found := board.results.get(step.name), Vetted)
            and found.status == "sound"
        ]
        board.run(steps)
        board.wait(steps)
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        tasks, repeats = count(self.vetting.tasks, "task"), count(self.vetting.repeats, "time")
        work = f"the checks of {tasks}, {repeats} before and after the fix"
        if self.vetting.rewrite:
            return self.with_agent(f"{work}, then new prompts", settings.editor_model, settings, host)
        return f"{work}, {self.pace(settings)}, within {settings.max_run_minutes:g} minutes"

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("rewrite", self.vetting.tasks, at_most=True)] if self.vetting.rewrite else []
