"""What the host must send to the model, if it has loaded a change."""

import html
import re
from collections.abc import Iterator

from rsi_core import skills
from rsi_core.surface import File, Surface

_UNSENT = re.compile(r"\A---\n.*?\n---|<!--.*?-->", re.S)
# A host may put a file's content in the place of such a mention.
_IMPORT = re.compile(r"(?<!\S)@\S+")
# omp holds such a rule back until the model's output meets its condition.
_TRIGGERED = re.compile(r"---\n(?:(?!---).*\n)*?(?:condition|astCondition|ttsr_trigger|ttsrTrigger):")


def expected(before: Surface, after: Surface) -> list[tuple[str, str]]:
    """Each new rule and skill description, with its file."""
    return [
        (change.path, text)
        for change in before.changes_to(after)
        for known in [set(_sent(before, change.path, change.before))]
        for text in _sent(after, change.path, change.after)
        if text not in known and _squeezed(text)
    ]


def missing(wanted: list[tuple[str, str]], request: str) -> list[tuple[str, str]]:
    sent = _squeezed(request)
    return [(path, text) for path, text in wanted if _squeezed(text) not in sent]


def _sent(surface: Surface, path: str, file: File | None) -> Iterator[str]:
    component = surface.component(path)
    if file is None or (component == "rule" and _TRIGGERED.match(file.text)):
        return
    on_demand = component == "rule" and not re.search(r"^alwaysApply: *true", file.text, re.M)
    if component == "skill" or (on_demand and skills.description(file)):
        yield from [str(skills.description(file))] * skills.is_offered(file)
    elif component in ("rules", "rule", "system"):
        yield from _IMPORT.sub("\n", _UNSENT.sub("\n", file.text)).split("\n")


def _squeezed(text: str) -> str:
    """Hosts escape and reflow what they load, and keep its letters."""
    return re.sub(r"[\W_]+", "", html.unescape(html.unescape(text)))
