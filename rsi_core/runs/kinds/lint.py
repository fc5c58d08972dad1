"""`rsi bulk lint`: what `rsi lint` finds in one repository of a batch."""

from typing import Literal, Self

from pydantic import TypeAdapter, model_validator

from rsi_core.harness.finding import FindingView
from rsi_core.runs.board import Board, End
from rsi_core.runs.steps import Result, Step
from rsi_core.runs.submission import Submission, Traits, Upload
from rsi_core.settings.schema import Settings
from rsi_core.text import count
from rsi_core.wire.requests import Checkout, Sha

TASK = "lint the harness"
FINDINGS = TypeAdapter(list[FindingView])


class Linted(Result):
    findings: list[FindingView]
    # For a remote: the hash of each file that was checked, by the path that holds its bytes.
    files: dict[str, str] = {}

    def phrase(self) -> str:
        return count(len(self.findings), "finding")


class LintRun(Submission):
    traits = Traits(files="either", verifies=False, needs_model=False, retention="lints", lints=True)

    kind: Literal["lint"] = "lint"
    # A checkout is linted where it lies, and only these are uploaded. A worker lints a remote.
    findings: Sha | None = None

    @property
    def uploads(self) -> dict[str, Upload]:
        return {"findings": Upload(self.findings, FINDINGS.validate_json)} if self.findings else {}

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="lint"))
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        return "a lint of the harness, at no cost"

    @model_validator(mode="after")
    def _has_findings_of_a_checkout(self) -> Self:
        if isinstance(self.source, Checkout) != bool(self.findings):
            raise ValueError("a lint run needs a remote, or a checkout with its `findings`")
        return self
