"""The step in which a search asks an editor for one small edit."""

from rsi_core.record import Record
from rsi_core.runs.steps import Asked, Step
from rsi_core.search.state import Aim, Fate
from rsi_core.text import one_line


class Tried(Record):
    # The label of the step that made the edit.
    label: str
    fate: Fate


class AmendStep(Step):
    """It saves its edit as `LABEL.changes`, against the surface that its editor was given and not the run's base."""

    # The labels of the steps whose edits that surface has, oldest first.
    base: list[str] = []
    aim: Aim = "passes"
    # The labels of the rollouts to answer, of which there is at least one, and of passing ones to compare them with.
    shown: list[str]
    contrast: list[str] = []
    # The most relevant first.
    tried: list[Tried] = []
    # The positions of the suite's training tasks. The editor learns nothing of any other task.
    training: list[int]


class Amended(Asked):
    # Empty if the editor proposed no change, or gave no valid reply.
    diff: str = ""
    notes: str = ""
    # Why there is no edit, if both replies were refused.
    fallback: str | None = None
    # The same for edits that add and remove the same lines.
    fingerprint: str = ""
    # The characters that it adds to the harness. Negative if it shortens the harness.
    size: int = 0
    # What the edit names and the project lacks, as in `Edited`.
    missing: list[str] = []
    # The ids of the tasks that the editor was shown.
    tasks: list[str] = []

    def phrase(self) -> str:
        if self.fallback is not None:
            return f"gave no valid edit: {one_line(self.fallback, 160)}"
        return (
            f"proposed {'an edit' if self.diff else 'no edit'}{', at the second try' if self.retried else ''}"
        )
