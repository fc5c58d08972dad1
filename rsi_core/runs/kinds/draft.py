"""`rsi bulk draft`: one fix for a friction that a batch's repositories share. `rsi bulk apply` makes it a candidate."""

from typing import Literal

from rsi_core.forecast.records import Stage
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.steps import Asked, Step
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.schema import Settings
from rsi_core.wire.requests import BatchNumber, Name
from rsi_core.wire.views import DraftView


class Drafting(Record):
    batch: BatchNumber
    # The friction, as the batch's report has it.
    error: Name


class Drafted(Asked):
    view: DraftView

    def phrase(self) -> str:
        return f"proposed {'a fix' if self.view['edits'] else 'no fix'}{', at the second try' if self.retried else ''}"


class DraftRun(Submission):
    # Its own harness is empty. The editor is shown those of the batch's runs.
    traits = Traits(queues=("edit",), files="surface", retention="drafts")

    kind: Literal["draft"] = "draft"
    drafting: Drafting

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="draft"))
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        return self.with_agent("one fix for several repositories", settings.editor_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("editor", 1)]
