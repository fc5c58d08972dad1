"""What the search asks for, what it is told, and what it remembers between decisions."""

from collections.abc import Callable
from typing import Literal

from rsi_core.record import Record

# A harness: the numbers of the edits to apply to the run's base, in ascending order.
Edits = tuple[int, ...]
# Whether those edits can be applied together, and give a valid harness.
Applies = Callable[[Edits], bool]
Aim = Literal["passes", "cost"]
# What a rollout is for: finding failures and waste, an edit's race on its own tasks or on others, or its pruning.
Purpose = Literal["survey", "gain", "harm", "prune"]
Fate = Literal[
    # Its race is not over. No edit has this fate at the end.
    "racing",
    "kept",
    # The editor gave no usable edit.
    "invalid",
    # It is the same change as an earlier edit.
    "repeat",
    # It cannot be applied together with the edits that were kept.
    "conflict",
    # It did not beat its base on the tasks that it was meant for.
    "no_gain",
    # It did, but other tasks failed with it.
    "harmful",
    # It was kept at first, but the final harness did as well without it.
    "pruned",
    # The budget ended before its race did.
    "undecided",
]


class Rollout(Record):
    """One rollout to make. Rollouts are numbered from 0 through the whole search."""

    id: int
    edits: Edits
    task: int
    purpose: Purpose = "survey"
    # The edit that it is evidence about, whether it has that edit or lacks it.
    about: int | None = None


class Outcome(Record):
    """How a rollout ended. A rollout that was lost to errors has none."""

    rollout: int
    passed: bool
    # What a trial would compare, in one unit throughout the search.
    cost: float | None = None
    # What was billed.
    usd: float = 0
    # Why it failed, or what it wasted if it passed. Rollouts with the same key are shown together.
    cause: str = ""


class Request(Record):
    """One call of an editor, for one small edit to `base`."""

    # The number that the edit will have. Edits are numbered from 1.
    edit: int
    base: Edits
    aim: Aim
    cause: str
    # The rollouts to answer: failed ones, or costly ones if the aim is cost.
    shown: tuple[int, ...]
    # Passing rollouts to compare them with.
    contrast: tuple[int, ...] = ()
    # Earlier edits to tell the editor of, the most relevant first. `State.edit` has their fates.
    tried: tuple[int, ...] = ()


class Proposal(Record):
    """An editor's answer. A request that was lost to errors has none."""

    edit: int
    valid: bool = True
    # Equal for edits that make the same change, such as a hash of it. Empty if unknown.
    fingerprint: str = ""
    # What it adds to the harness, in any one unit. Negative if it shortens the harness.
    size: int = 0
    usd: float = 0


class Left(Record):
    """What remains of the run's budget, for the search and the closing trial together."""

    # Every rollout that the search has asked for counts as used, even a lost one.
    rollouts: int
    usd: float | None = None


class Score(Record):
    """Rollouts that differ only in one edit, taken in pairs."""

    pairs: int = 0
    wins: int = 0
    losses: int = 0


class Edit(Record):
    request: Request
    proposal: Proposal
    fate: Fate
    # On the tasks that it was meant for. These are training tasks, so this is no claim.
    score: Score = Score()

    @property
    def id(self) -> int:
        return self.request.edit


class Seen(Record):
    rollout: Rollout
    outcome: Outcome


class End(Record):
    # With none, there is nothing to try.
    kept: Edits
    # What the closing trial should aim at, and the most rollouts that it may have.
    require: Literal["better", "cheaper"]
    trial_rollouts: int


class State(Record):
    """Begin with `State(tasks=..., seed=...)`. Each decision is a new state, which holds the next batch or the end."""

    # The training tasks.
    tasks: tuple[int, ...]
    seed: int
    # False if only a gain in passes could be adopted, so that a search for savings would be wasted.
    may_save: bool = True
    # How many decisions have been made.
    round: int = 0
    # The batch to do now, in any order or all at once. Both are empty only at the start and at the end.
    rollouts: tuple[Rollout, ...] = ()
    requests: tuple[Request, ...] = ()
    end: End | None = None
    # How many rollouts have been asked for, with those of this batch.
    spent: int = 0
    # Every rollout that has an outcome, and every request before this batch.
    seen: tuple[Seen, ...] = ()
    edits: tuple[Edit, ...] = ()
    lost: tuple[Rollout, ...] = ()
    # Whether the races are over, and the kept edits are being pruned.
    pruning: bool = False

    @property
    def kept(self) -> Edits:
        return tuple(each.id for each in self.edits if each.fate == "kept")

    def edit(self, number: int) -> Edit:
        return self.edits[number - 1]
