"""What the API answers about a search."""

from typing import Literal

from typing_extensions import TypedDict


class AnsweredView(TypedDict):
    # The rollout's label, as in `rsi show RUN LABEL.transcript`, and its task's id.
    rollout: str
    task: str


class RaceView(TypedDict):
    """Pairs of rollouts on training tasks, with the edit and without it. They choose edits, and prove nothing."""

    pairs: int
    wins: int
    losses: int


class EditView(TypedDict):
    number: int
    label: str
    round: int
    aim: Literal["passes", "cost"]
    # What the rollouts that it answers have in common.
    cause: str
    answers: list[AnsweredView]
    notes: str
    # Against the harness that its editor was given. Empty if no valid edit came.
    diff: str
    # A `Fate` of `rsi_core.search.state`.
    fate: str
    training: RaceView


class EvolutionView(TypedDict):
    rounds: int
    # Whether the search has ended. Its closing trial may still be under way.
    searched: bool
    # The rollouts that the search has asked for, and the most that it and the closing trial may have together.
    rollouts: int
    max_rollouts: int
    training: list[str]
    held_out: list[str]
    edits: list[EditView]
    # Of all the edits that were kept. Empty until the run has ended, and once its evidence is pruned.
    diff: str
    # The closing trial's verdict on passes, unless a later trial has said `worse`. None until it has ended.
    verdict: Literal["better", "worse", "inconclusive"] | None
    # The gain that a trial has shown, as the gate sees it. A trial with the fake agent shows none.
    proved: Literal["better", "cheaper"] | None
