"""What the host must list and send to the model, if it has loaded a change."""

import html
import posixpath
import re
from collections.abc import Iterator

from rsi_core.harness import skills
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import File, Surface
from rsi_core.text import one_line

_UNSENT = re.compile(r"\A---\n.*?\n---|<!--.*?-->", re.S)
# A host may put a file's content in the place of such a mention.
_IMPORT = re.compile(r"(?<!\S)@\S+")
# omp holds such a rule back until the model's output meets its condition.
_TRIGGERED = re.compile(r"---\n(?:(?!---).*\n)*?(?:condition|astCondition|ttsr_trigger|ttsrTrigger):")
_DISABLED = re.compile(r"---\n(?:(?!---).*\n)*?enabled: *false")


def expected(before: Surface, after: Surface) -> list[tuple[str, str]]:
    """Each new rule and skill description, with its file."""
    return [
        (change.path, text)
        for change in before.changes_to(after)
        for known in [set(_sent(before, change.path, change.before))]
        for text in _sent(after, change.path, change.after)
        if text not in known and _squeezed(text)
    ]


def problems(before: Surface, after: Surface, listing: Listing, request: str) -> dict[str, str]:
    """The files of a change that do not take effect, each with what the host does instead."""
    found = dict(_unlisted(before, after, listing))
    sent = _squeezed(request)
    # A trigger in the rules repeats its skill's description, which does not show that the skill is offered.
    rules = _squeezed(
        "".join(
            text
            for path, file in after.files.items()
            if after.component(path) != "skill"
            for text in _sent(after, path, file)
        )
    )
    for path, text in expected(before, after):
        repeats = rules.count(_squeezed(text)) if after.component(path) == "skill" else 0
        if sent.count(_squeezed(text)) <= repeats:
            why = "Its settings, an ignore file, an extension or another file may hide it"
            found.setdefault(path, f'{after.host} does not send "{one_line(text, 80)}" to the model. {why}')
    return found


def _unlisted(before: Surface, after: Surface, listing: Listing) -> Iterator[tuple[str, str]]:
    commands = listing.in_effect
    loaded = {command.path for command in commands.values()}
    for change in before.changes_to(after):
        component = after.component(change.path)
        # A script is found through its skill.
        path = "/".join([*change.path.split("/")[:3], "SKILL.md"]) if component == "script" else change.path
        name = _command(after, path) if change.after else None
        if name is None or posixpath.normpath(after.real(path) or path) in loaded:
            continue
        if rival := commands.get(name):
            other = rival.path or "an extension"
            yield (
                path,
                f"{after.host} loads {other} in its place, which has the same name. Rename one of them",
            )
        else:
            yield path, f"{after.host} does not load it. Its settings or an ignore file may exclude it"


def _command(surface: Surface, path: str) -> str | None:
    """The name under which the host lists a file. omp does not list its prompts."""
    component, file = surface.component(path), surface.files.get(path)
    if file and component == "skill" and (skill := skills.read(file)).description:
        return None if _DISABLED.match(file.text) else f"skill:{skill.name or skills.folder_name(path)}"
    is_listed = component == "prompt" and surface.host == "pi"
    return posixpath.basename(path).removesuffix(".md") if is_listed else None


def _sent(surface: Surface, path: str, file: File | None) -> Iterator[str]:
    component = surface.component(path)
    if file is None or (component == "rule" and _TRIGGERED.match(file.text)):
        return
    if surface.host == "omp" and component in ("skill", "rule") and _DISABLED.match(file.text):
        return
    on_demand = component == "rule" and not re.search(r"^alwaysApply: *true", file.text, re.M)
    if component == "skill" or (on_demand and skills.description(file)):
        yield from [str(skills.description(file))] * skills.is_offered(file)
    elif component in ("rules", "rule", "system"):
        yield from _IMPORT.sub("\n", _UNSENT.sub("\n", file.text)).split("\n")


def _squeezed(text: str) -> str:
    """Hosts escape and reflow what they load, and keep its letters."""
    return re.sub(r"[\W_]+", "", html.unescape(html.unescape(text)))
