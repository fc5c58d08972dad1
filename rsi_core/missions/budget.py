"""The one function that assembles a mission within its budget. A part goes in whole, or is named as left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from rsi_core.errors import BudgetError
from rsi_core.runs.steps import MissionUse

DROPPED_HEADING = "## dropped-over-budget"
DROPPED_INDEX = "dropped.md"
_GAP = "\n\n"
_PREFACE = (
    f"{DROPPED_HEADING}\nThese did not fit. Each is whole in your working folder: read those that matter."
)
_OVERFLOW = "- {:,} more, all named in `" + DROPPED_INDEX + "`"
# The fewest characters that the list of dropped parts needs.
LIST_ROOM = len(_GAP + _PREFACE + "\n" + _OVERFLOW.format(999_999))


@dataclass(frozen=True)
class Part:
    text: str
    # Where the editor can read the part if it is dropped. A part without a path is mandatory.
    path: str | None = None
    title: str = ""
    # Parts about one candidate share a group, and each group gets an equal share of the room.
    group: str | None = None
    # When not everything fits, parts of a lower rank get room first, and among equals the earlier ones.
    rank: int = 0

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
        paths = dict.fromkeys(str(part.path) for part in self.dropped)
        return MissionUse(size=len(self.text), budget=self.budget, dropped=list(paths))

    @property
    def index(self) -> str:
        return "".join(f"{part.mention}\n" for part in self.dropped)


def assemble(parts: Sequence[Part], budget: int, setting: str, closing: str = "") -> Mission:
    """Parts keep their order, and `closing` ends the mission. `setting` is the key of `budgets` in force."""
    ending = f"{_GAP}{closing}" if closing else ""
    if sum(part.size for part in parts) - len(_GAP) + len(ending) <= budget:
        return Mission(_GAP.join(part.text for part in parts) + ending, budget, [])

    optional = [part for part in parts if part.path]
    mandatory = sum(part.size for part in parts if not part.path) - len(_GAP) + len(ending)
    if (needed := mandatory + (LIST_ROOM if optional else 0)) > budget:
        raise BudgetError(
            f"The {setting} prompt needs at least {needed:,} characters, and its budget is {budget:,}. "
            f'Raise "budgets.{setting}" in the settings, or set "profile" to "large".'
        )
    mentions = min(sum(len(part.mention) + 1 for part in optional), budget // 8)
    left_out = _left_out(parts, max(0, budget - needed - mentions))
    dropped = [parts[position] for position in left_out]
    kept = [part.text for position, part in enumerate(parts) if position not in left_out]
    text = _with_mentions(_GAP.join([*kept, _PREFACE]), dropped, budget - len(ending))
    return Mission(text + ending, budget, dropped)


def _left_out(parts: Sequence[Part], room: int) -> list[int]:
    """The positions of the optional parts that do not fit, the most important first."""
    groups = {part.group for part in parts if part.path and part.group}
    shares: dict[str, int] = {}
    positions = []
    for position, part in sorted(enumerate(parts), key=lambda numbered: numbered[1].rank):
        if not part.path:
            continue
        if part.group and not shares:
            shares = dict.fromkeys(groups, room // len(groups))
        if part.size <= (min(room, shares[part.group]) if part.group else room):
            room -= part.size
            if part.group:
                shares[part.group] -= part.size
        else:
            positions.append(position)
    return positions


def _with_mentions(text: str, dropped: Sequence[Part], size: int) -> str:
    for position, part in enumerate(dropped):
        after = len(dropped) - position - 1
        overflow = f"\n{_OVERFLOW.format(after)}" if after else ""
        if len(text) + 1 + len(part.mention) + len(overflow) > size:
            return f"{text}\n{_OVERFLOW.format(after + 1)}"
        text += f"\n{part.mention}"
    return text
