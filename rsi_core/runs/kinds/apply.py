"""`rsi bulk apply`: offer one repository a change that was made for many."""

from typing import Literal

from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.steps import Pinned, Step
from rsi_core.runs.submission import Submission, Traits, Upload
from rsi_core.settings.schema import Settings
from rsi_core.wire.requests import Number, Sha

LABEL = "change"


class FleetChange(Record):
    # The edits in their canonical form, so this identifies the change in every batch.
    edits: Sha
    title: str
    notes: str = ""
    # Where it comes from and what speaks for it, as the gate's evidence, and what the gate must warn of.
    origin: str = "edits from a file"
    warning: str | None = None
    # The adoption that it was taken from.
    adoption: Number | None = None


class ApplyRun(Submission):
    traits = Traits(
        files="either",
        verifies=False,
        needs_model=False,
        retention="changes",
        history=True,
        candidates="alternatives",
        applies=True,
        counts="candidates",
    )

    kind: Literal["apply"] = "apply"
    change: FleetChange
    pr: bool = False

    @property
    def asks_for_pr(self) -> bool:
        return self.pr

    @property
    def uploads(self) -> dict[str, Upload]:
        from rsi_core.harness.sharing import portable  # It brings the guards, which `rsi start` does without.

        return {"edits": Upload(self.change.edits, portable.load)}

    def plan(self, board: Board, settings: Settings) -> End:
        """The snapshot makes the candidate too, so a run that is resumed after a conflict reads the files anew."""
        offer = board.require(Step(kind="snapshot")).expect(Pinned).offer
        return End("pending", offer.label) if offer else End("unchanged")

    def describe(self, settings: Settings, host: str) -> str:
        return f"a written change for {host}, at no cost"
