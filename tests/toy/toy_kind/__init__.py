"""A kind of run that offers a dictated rule as a candidate, through a kind of step of its own."""

from typing import Literal

from rsi_core.runs.board import End
from rsi_core.runs.candidates import Candidate
from rsi_core.runs.steps import Result, Step, StepKind
from rsi_core.runs.submission import Submission, Traits


class JotStep(Step):
    rule: str


class Jotted(Result):
    words: int

    def phrase(self):
        return f"jotted {self.words} words"

    def candidates(self, step):
        return [Candidate(label=step.label, title="A dictated rule", standalone=True)]


JOT = StepKind(JotStep, Jotted, "edit", hostless=True)


class DictateRun(Submission):
    traits = Traits(
        queues=("edit",),
        files="surface",
        needs_model=False,
        history=True,
        candidates="separate",
        counts="candidates",
    )

    kind: Literal["dictate"] = "dictate"
    rule: str

    def plan(self, board, settings):
        board.require(JotStep(kind="jot", label="note0", rule=self.rule))
        return End("pending", "note0")

    def describe(self, settings, host):
        return f"one dictated rule for {host}"
