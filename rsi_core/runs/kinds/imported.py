"""A run of another cluster, which holds the adoptions and lessons that `rsi import` brought."""

from typing import Literal

from rsi_core.runs.board import Board, End
from rsi_core.runs.submission import Submission, Traits
from rsi_core.settings.schema import Settings


class ImportedRun(Submission):
    traits = Traits(files="surface", retention=None, made_by="rsi import")

    kind: Literal["imported"] = "imported"

    def plan(self, board: Board, settings: Settings) -> End:
        return End("unchanged")

    def describe(self, settings: Settings, host: str) -> str:
        return "imported"
