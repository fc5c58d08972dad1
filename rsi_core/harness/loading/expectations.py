"""What the host must list and send to the model, if it has loaded a change."""

import html
import posixpath
import re
from collections.abc import Iterable
from typing import Protocol

from rsi_core.harness import skills
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Surface
from rsi_core.text import one_line


class Predictor(Protocol):
    """What a host should do with a file of the surface."""

    def sent_texts(self, surface: Surface, path: str) -> Iterable[str]:
        """The pieces of the file that are in the host's first request."""

    def listed_as(self, surface: Surface, path: str) -> str | None:
        """The command under which the host lists the file, if it lists such files."""


def expected(host: Predictor, before: Surface, after: Surface) -> list[tuple[str, str]]:
    """Each new rule and skill description, with its file."""
    found = []
    for change in before.changes_to(after):
        known = set(host.sent_texts(before, change.path) if change.before else ())
        texts = host.sent_texts(after, change.path) if change.after else ()
        found += [(change.path, text) for text in texts if text not in known and squeezed(text)]
    return found


def problems(
    host: Predictor, before: Surface, after: Surface, listing: Listing, request: str
) -> dict[str, str]:
    """The files of a change that do not take effect, each with what the host does instead."""
    found, commands = {}, listing.in_effect
    loaded = {command.path for command in commands.values()}
    for change in before.changes_to(after):
        # A script is found through its skill.
        path = skills.of_script(change.path) if after.component(change.path) == "script" else change.path
        name = host.listed_as(after, path) if change.after and path in after.files else None
        if name is None or posixpath.normpath(after.real(path) or path) in loaded:
            continue
        if rival := commands.get(name):
            other = rival.path or "an extension"
            found[path] = f"loads {other} in its place, which has the same name. Rename one of them"
        else:
            found[path] = "does not load it. Its settings or an ignore file may exclude it"

    sent = squeezed(request)
    # A trigger in the rules repeats its skill's description, which does not show that the skill is offered.
    others = (path for path in after.files if after.component(path) != "skill")
    rules = squeezed("".join(text for path in others for text in host.sent_texts(after, path)))
    for path, text in expected(host, before, after):
        repeats = rules.count(squeezed(text)) if after.component(path) == "skill" else 0
        if sent.count(squeezed(text)) <= repeats:
            why = "Its settings, an ignore file, an extension or another file may hide it"
            found.setdefault(path, f'does not send "{one_line(text, 80)}" to the model. {why}')
    return {path: f"{after.host} {problem}" for path, problem in found.items()}


def squeezed(text: str) -> str:
    """Only the letters and digits, since hosts escape and reflow what they load."""
    return re.sub(r"[\W_]+", "", html.unescape(html.unescape(text)))
