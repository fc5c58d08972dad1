"""The one function that assembles a mission within its budget. A part goes in whole, or is named as left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsi_core.errors import BudgetError
from rsi_core.steps import MissionUse

DROPPED_HEADING = "## dropped-over-budget"
DROPPED_INDEX = "dropped.md"
_GAP = "\n\n"
_PREFACE = (
    f"{DROPPED_HEADING}\nThese did not fit. Each is whole in your working folder: read those that matter."
)
_OVERFLOW = "- {:,} more, all named in `" + DROPPED_INDEX + "`"
# What the list of dropped parts needs at the least.
LIST_ROOM = len(_GAP + _PREFACE + "\n" + _OVERFLOW.format(999_999))


@dataclass(frozen=True)
class Part:
    text: str
    # Where the editor can read the part if it is dropped. A part without a path is mandatory.
    path: str | None = None
    title: str = ""
    # Parts about one candidate share a group, and each group gets an equal share of the room.
    group: str | None = None

    @property
    def size(self) -> int:
        return len(self.text) + len(_GAP)

    @property
    def mention(self) -> str:
        return f"- {self.title}: `{self.path}`" if self.title else f"- `{self.path}`"


@dataclass(frozen=True)
class Mission:
    text: str
    budget: int
    dropped: Sequence[Part]

    @property
    def use(self) -> MissionUse:
        return MissionUse(
            size=len(self.text), budget=self.budget, dropped=[str(p.path) for p in self.dropped]
        )

    @property
    def index(self) -> str:
        return "".join(f"{part.mention}\n" for part in self.dropped)


def assemble(parts: Sequence[Part], budget: int, setting: str) -> Mission:
    """Parts keep their order, which is also their priority. `setting` is the key of `budgets` in force."""
    if sum(part.size for part in parts) - len(_GAP) <= budget:
        return Mission(_GAP.join(part.text for part in parts), budget, [])

    optional = [part for part in parts if part.path]
    mandatory = sum(part.size for part in parts if not part.path) - len(_GAP)
    if (needed := mandatory + (LIST_ROOM if optional else 0)) > budget:
        raise BudgetError(
            f"The {setting} mission needs at least {needed:,} characters, and its budget is {budget:,}. "
            f'Raise "budgets.{setting}" in the settings, or set "profile" to "large".'
        )
    mentions = min(sum(len(part.mention) + 1 for part in optional), budget // 8)
    room = max(0, budget - needed - mentions)

    shares: dict[str, int] = {}
    kept, dropped = [], []
    for part in parts:
        if part.group and not shares:
            groups = {other.group for other in optional if other.group} | {part.group}
            shares = dict.fromkeys(groups, room // len(groups))
        if not part.path:
            kept.append(part)
        elif part.size <= (min(room, shares[part.group]) if part.group else room):
            kept.append(part)
            room -= part.size
            if part.group:
                shares[part.group] -= part.size
        else:
            dropped.append(part)

    text = _GAP.join([*(part.text for part in kept), _PREFACE])
    for position, part in enumerate(dropped):
        after = len(dropped) - position - 1
        overflow = f"\n{_OVERFLOW.format(after)}" if after else ""
        if len(text) + 1 + len(part.mention) + len(overflow) > budget:
            return Mission(f"{text}\n{_OVERFLOW.format(after + 1)}", budget, dropped)
        text += f"\n{part.mention}"
    return Mission(text, budget, dropped)
