"""What the steps of a search record. `progress` joins the records for a view."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsi_core.record import Record
from rsi_core.runs.amending import AmendStep
from rsi_core.runs.candidates import Candidate
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Result, Step
from rsi_core.search.state import Aim, End, Fate, Rollout, Score
from rsi_core.text import count

# The label of the step that joins the edits that were kept, and of that candidate.
EVOLVED = "evolved"


class SuitePacked(Result):
    """The step saves a remote's own suite as the run's. The ledger then gives the run its sides."""

    tasks: int

    def phrase(self) -> str:
        return f"packed {count(self.tasks, 'task')}"


class Divided(Result):
    """The two sides of the suite. Each has its tasks' ids by their positions."""

    suite: str
    training: dict[int, str]
    held_out: dict[int, str]
    # The seed of the search.
    seed: int

    def phrase(self) -> str:
        return f"{count(len(self.training), 'training task')} and {len(self.held_out)} held out"


class Answered(Record):
    """A rollout that an editor was asked to answer: a failed one, or a costly one if the aim was cost."""

    # The label of its step, and the id of its task.
    rollout: str
    task: str


class EditRecord(Record):
    number: int
    # The label of its editor's step, and the round that had that step.
    label: str
    round: int
    aim: Aim
    # What the rollouts that it answers have in common, as a phrase. Empty if they only cost much.
    cause: str
    answers: list[Answered]
    notes: str
    # Against the harness that its editor was given. Empty if no valid edit came.
    diff: str
    fate: Fate
    # Its race on training tasks, which is no claim.
    score: Score


class Decided(Result):
    """The work of the next round, or else the end of the search."""

    rollouts: list[Rollout] = []
    editors: list[AmendStep] = []
    end: End | None = None
    # How many rollouts the search has asked for, with these.
    spent: int = 0
    # Only the edits that are new or whose records have changed, so that this does not grow with the search.
    edits: list[EditRecord] = []

    def phrase(self) -> str:
        if self.end:
            return f"ended the search with {count(len(self.end.kept), 'edit')} kept"
        asked = ((len(self.rollouts), "rollout"), (len(self.editors), "edit"))
        return f"asked for {' and '.join(count(*each) for each in asked if each[0])}"


class Evolved(Result):
    """The step saves the harness with all the edits that were kept under its label."""

    edits: int
    differs: bool
    # It names the library's entry, so the searches of a project must not share one.
    title: str | None = None
    notes: str = ""
    warning: str | None = None

    def phrase(self) -> str:
        return f"joined {count(self.edits, 'edit')}"

    def candidates(self, step: Step) -> Sequence[Candidate]:
        made = Candidate(label=step.label, title=self.title, notes=self.notes, warning=self.warning)
        return [made] if self.differs else []


@dataclass(frozen=True)
class Progress:
    divided: Divided
    # How many rounds have begun, and how many rollouts those have asked for.
    rounds: int
    spent: int
    # By their numbers. An edit appears at the decision that follows its editor's answer.
    edits: list[EditRecord]
    # None while the search goes on.
    end: End | None


def progress(results: Results) -> Progress | None:
    """Pass all of a run's results. None for another kind of run, and until the suite has been divided."""
    if not isinstance(divided := results.get("divide"), Divided):
        return None
    decisions = [each for each in results.values() if isinstance(each, Decided)]
    edits = {edit.number: edit for each in decisions for edit in each.edits}
    last = decisions[-1] if decisions else Decided()
    rounds = sum(each.end is None for each in decisions)
    return Progress(divided, rounds, last.spent, [edits[number] for number in sorted(edits)], last.end)
