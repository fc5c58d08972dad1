"""What the host must list and send to the model, if it has loaded a change."""

import html
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from rsi_core.harness import section, skills
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Change, Surface
from rsi_core.text import one_line

# A shorter start of a file may be in a request by chance.
_LEAST_CUT_CHARS = 100
# A trigger in the rules repeats only the start of a description.
_REPEATED_CHARS = 60
_RULES = ("rules", "nested", "import", "rule")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


@dataclass(frozen=True)
class Problem:
    """Why a file does not take effect. Neither sentence has its full stop."""

    why: str
    fix: str

    def __str__(self) -> str:
        return f"{self.why}. {self.fix}"


class Predictor(Protocol):
    """What a host should do with a file of the surface."""

    def sent_texts(self, surface: Surface, path: str) -> Iterable[str]:
        """The pieces of the file that are in the host's first request."""

    def listed_as(self, surface: Surface, path: str) -> str | None:
        """The command under which the host lists the file, if it lists such files."""


def expected(
    host: Predictor, before: Surface, after: Surface, listing: Listing | None = None
) -> list[tuple[str, str]]:
    """Each new rule and skill description, with its file. A `listing` can say that no description is sent."""
    found = []
    for change in before.changes_to(after):
        if listing and not listing.describes_skills and after.component(change.path) == "skill":
            continue
        known = set(host.sent_texts(before, change.path) if change.before else ())
        texts = host.sent_texts(after, change.path) if change.after else ()
        found += [(change.path, text) for text in texts if text not in known and squeezed(text)]
    return found


def problems(
    host: Predictor, before: Surface, after: Surface, listing: Listing, request: str | None
) -> dict[str, Problem]:
    """The files of a change that do not take effect, each with what the host does instead."""
    found = _unlisted(host, before, after, listing)
    if request is not None:
        unsent = _unsent(host, before, after, listing, squeezed(request))
        found |= {path: problem for path, problem in unsent.items() if path not in found}
    return found


def _unlisted(host: Predictor, before: Surface, after: Surface, listing: Listing) -> dict[str, Problem]:
    found, commands = {}, listing.in_effect
    loaded = {command.path for command in commands.values()}
    for change in before.changes_to(after):
        # A script is found through its skill.
        path = skills.of_script(change.path) if after.component(change.path) == "script" else change.path
        name = host.listed_as(after, path) if change.after and path in after.files else None
        if name is None or loaded & {path, posixpath.normpath(after.real(path) or path)}:
            continue
        if rival := commands.get(name):
            other = rival.path or "an extension"
            found[path] = Problem(
                f"{after.host} loads {other} in its place, which has the same name", "Rename one of them"
            )
        elif name not in listing.without_path:
            found[path] = Problem(
                f"{after.host} does not load it", "Its settings or an ignore file may exclude it"
            )
    return found


def _unsent(
    host: Predictor, before: Surface, after: Surface, listing: Listing, sent: str
) -> dict[str, Problem]:
    found = {}
    for change in before.changes_to(after):
        if problem := (
            _cut(host, after, change, sent)
            or _undescribed(after, change, listing, sent)
            or _commented(after, change, listing, sent)
        ):
            found[change.path] = problem
    # A trigger in the rules repeats its skill's description, which does not show that the skill is offered.
    others = (path for path in after.files if after.component(path) != "skill")
    rules = squeezed("".join(text for path in others for text in host.sent_texts(after, path)))
    for path, text in expected(host, before, after, listing):
        repeats = rules.count(squeezed(text)) if after.component(path) == "skill" else 0
        if sent.count(squeezed(text)) <= repeats:
            why = f'{after.host} does not send "{one_line(text, 80)}" to the model'
            found.setdefault(
                path, Problem(why, "Its settings, an ignore file, an extension or another file may hide it")
            )
    return found


def _cut(host: Predictor, after: Surface, change: Change, sent: str) -> Problem | None:
    """A rules file that grows past the host's limit loses its end, even if the new lines come before that."""
    had = len(change.before.data) if change.before else 0
    if after.component(change.path) != "rules" or not change.after or len(change.after.data) <= had:
        return None
    texts = [text for text in host.sent_texts(after, change.path) if squeezed(text)]
    lost = [text for text in texts if squeezed(text) not in sent]
    if not lost or len(squeezed("".join(texts[: texts.index(lost[0])]))) < _LEAST_CUT_CHARS:
        return None
    if squeezed("".join(texts[texts.index(lost[0]) + 1 :]) or lost[0]) in sent:
        return None
    return Problem(
        f'{after.host} cuts it off at "{one_line(lost[0], 80)}", since its {len(change.after.data):,} bytes pass '
        "the limit for rules",
        "Shorten the file, or raise that limit in the host's settings",
    )


def _undescribed(after: Surface, change: Change, listing: Listing, sent: str) -> Problem | None:
    """A new description alone does nothing on a host that shows none, unless the rules repeat it."""
    if listing.describes_skills or after.component(change.path) != "skill":
        return None
    if not (change.before and change.after):
        return None
    old, new = skills.read(change.before), skills.read(change.after)
    if (old.name, old.body) != (new.name, new.body) or old.description == new.description:
        return None
    if squeezed(new.description or "")[:_REPEATED_CHARS] in sent:
        return None
    return Problem(
        f"{after.host} shows the model only the names of skills, so a new description has no effect",
        "Say in the rules when to use the skill, or turn descriptions on in the host's settings",
    )


def _commented(after: Surface, change: Change, listing: Listing, sent: str) -> Problem | None:
    """A change that only adds to a comment does nothing on a host that strips those."""
    if listing.sends_comments or after.component(change.path) not in _RULES or not change.after:
        return None
    old, new = change.before.text if change.before else "", change.after.text
    if squeezed(_COMMENT.sub("", old)) != squeezed(_COMMENT.sub("", new)):
        return None
    comments = (each for each in _COMMENT.findall(new) if each.encode() not in (section.BEGIN, section.END))
    lines = (line for comment in comments for line in comment.split("\n"))
    known = squeezed(old)
    if lost := next(
        (line for line in lines if squeezed(line) not in known and squeezed(line) not in sent), None
    ):
        why = f'{after.host} strips HTML comments, so "{one_line(lost, 80)}" does not reach the model'
        return Problem(why, "Write it as plain text")
    return None


def squeezed(text: str) -> str:
    """Only the letters and digits, since hosts escape and reflow what they load."""
    return re.sub(r"[\W_]+", "", html.unescape(html.unescape(text)))
