"""Which files of a change reach another host, going by what that host has listed and sent to the model."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from rsi_core.harness import skills
from rsi_core.harness.layout import POINTED_TO
from rsi_core.harness.loading import expectations
from rsi_core.harness.loading.expectations import Predictor, Problem, squeezed
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.sharing import causes
from rsi_core.harness.sharing.misses import Miss
from rsi_core.harness.surface import Surface


@dataclass(frozen=True)
class Side:
    """The project before and after a change, as one host's surfaces."""

    host: Predictor
    before: Surface
    after: Surface

    @cached_property
    def expected(self) -> list[tuple[str, str]]:
        return expectations.expected(self.host, self.before, self.after)


@dataclass(frozen=True)
class Reach:
    own: Side
    other: Side
    # What the other host listed and sent on the resulting files.
    listing: Listing
    request: str
    # What its load check has found wrong with the files of its own surface.
    problems: Mapping[str, Problem]
    # The rules files that exist in the project's folder and above it.
    present: Collection[str]

    @property
    def reached(self) -> int:
        """How many of the new rules and skill descriptions the host has sent."""
        unseen = {miss.path for miss in self.missed}
        return sum(path not in unseen and self._has(text) for path, text in self.own.expected)

    @cached_property
    def missed(self) -> list[Miss]:
        return list(filter(None, map(self._miss, dict.fromkeys(self._changed()))))

    @property
    def lost(self) -> list[Miss]:
        """The rules that the host reads today, and no longer sends because the change makes a file that it prefers."""
        before, after = self.other.before, self.other.after
        if before.rules not in before.files or before.rules in after.files:
            return []
        texts = self.other.host.sent_texts(before, before.rules)
        return [] if all(map(self._has, texts)) else [causes.displaced(self.own.after, after, before.rules)]

    def _changed(self) -> Iterator[str]:
        """A script is found through its skill, and any agent can follow a pointer in the rules."""
        after = self.own.after
        for change in self.own.before.changes_to(after):
            component = after.component(change.path)
            path = skills.of_script(change.path) if component == "script" else change.path
            if path in after.files and component not in POINTED_TO:
                yield path

    def _miss(self, path: str) -> Miss | None:
        own, other = self.own.after, self.other.after
        real = own.real(path)
        theirs = [name for name in other.files if other.real(name) == real and other.component(name)]
        if not theirs:
            if self._is_loaded_anyway(path):
                return None
            return causes.hidden(own, other, path, self.present) or causes.unread(own, other, path)
        if not self.problems.keys() >= set(theirs):
            return None
        problem = self.problems[theirs[0]]
        reported = Miss(path=path, why=problem.why, fix=f"{problem.fix}.")
        return causes.hidden(own, other, path, self.present) or reported

    def _is_loaded_anyway(self, path: str) -> bool:
        """A host can load more than its layout says, such as another agent's skills."""
        own = self.own
        real = posixpath.normpath(own.after.real(path) or path)
        if real in {command.path for command in self.listing.in_effect.values()}:
            return True
        # A trigger in the rules repeats a skill's description.
        if own.after.component(path) == "skill":
            return False
        texts = [text for changed, text in own.expected if changed == path]
        old = {*own.host.sent_texts(own.before, path)} if path in own.before.files else set()
        kept = {*own.host.sent_texts(own.after, path)}
        # Without a new line to look for, the file's other lines show whether it is read.
        texts = texts or [text for text in old & kept if squeezed(text)]
        return bool(texts) and all(map(self._has, texts))

    def _has(self, text: str) -> bool:
        return squeezed(text) in self._sent

    @cached_property
    def _sent(self) -> str:
        return squeezed(self.request)
