"""The lines of a session file that could not be understood."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct

from rsi_core.evidence.sessions.entries import Entry

# These stand in for the kind of a line that has none, and for a kind that is not fit to be shown.
DAMAGED, OTHER = "(damaged)", "(other)"
_MAX_KINDS = 20
_NAME = re.compile(r"[A-Za-z][A-Za-z_./:-]{,59}")


class Skipped(Struct):
    by_kind: dict[str, int] = {}
    understood: int = 0
    has_reply: bool = False

    def note(self, entry: Entry | None) -> None:
        """Takes each line that is not blank. One that is not even a line of the host's format has no entry."""
        if entry and not entry.unknown:
            self.understood += 1
            self.has_reply |= entry.role == "agent"
            return
        kind = DAMAGED if not entry else entry.unknown if _NAME.fullmatch(entry.unknown) else OTHER
        kind = kind if kind in self.by_kind or len(self.by_kind) < _MAX_KINDS else OTHER
        self.by_kind[kind] = self.by_kind.get(kind, 0) + 1

    @property
    def hides_session(self) -> bool:
        """Whether no reply of the agent was understood, and a third or more of the lines were skipped."""
        return bool(self.by_kind) and not self.has_reply and 2 * sum(self.by_kind.values()) >= self.understood


def total(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """The most frequent kind first."""
    found: Counter[str] = Counter()
    for each in counts:
        found.update(each)
    return dict(found.most_common())
