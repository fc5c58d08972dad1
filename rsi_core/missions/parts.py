"""What missions of every kind are made of."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsi_core import skills
from rsi_core.budget import DROPPED_INDEX, Mission, Part, assemble
from rsi_core.guards.budgets import rules_limit
from rsi_core.layout import Component
from rsi_core.settings import Settings
from rsi_core.surface import Surface
from rsi_core.text import fenced, one_line
from rsi_core.views import LessonView

_TEMPLATES = Environment(
    loader=PackageLoader("rsi_core", "missions"), undefined=StrictUndefined, trim_blocks=True
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.md").render(**values).strip()


@dataclass(frozen=True)
class Brief:
    """A mission before assembly, and the files of the folder that its editor works in."""

    setting: str
    budget: int
    parts: Sequence[Part]
    extra_files: Mapping[str, bytes]

    def mission(self, refusal: str | None = None, reply: str = "") -> Mission:
        """The first mission, or the retry's, which quotes why `reply` was refused."""
        return assemble(self._parts(refusal, reply), self.budget, self.setting)

    def files(self, mission: Mission, reply: str = "") -> dict[str, bytes]:
        named = (*self._parts(reply, reply), *mission.dropped)
        parts = {part.path: part.text.encode() for part in named if part.path}
        return {**parts, **self.extra_files, DROPPED_INDEX: mission.index.encode()}

    def _parts(self, refusal: str | None, reply: str) -> Sequence[Part]:
        if not refusal:
            return self.parts
        previous = Part(f"## Your refused reply\n{fenced(reply)}", "refused-reply.md", "your refused reply")
        return [self.parts[0], Part(render("retry", refusal=refusal)), previous, *self.parts[1:]]


def instructions(
    template: str, base: Surface, surface: Surface, settings: Settings, **values: object
) -> Part:
    rules = surface.files.get(surface.rules)
    room = rules_limit(base, settings.budgets) - (len(rules.text) if rules else 0)
    granted = {name: place for name in settings.components for place in surface.places([name])}
    values = {"rules": surface.rules, "rules_room": room, "granted": granted, **values}
    return Part(render(template, layout=surface.layout, budgets=settings.budgets, **values))


def lesson_parts(lessons: Sequence[LessonView]) -> Iterator[Part]:
    for number, lesson in enumerate(lessons, 1):
        origin = "a change adopted" if lesson["adoption"] else "a diagnosis"
        about = f"{lesson['standing']}: {lesson['basis']}; confidence {lesson['confidence']:.1f}"
        text = f"## Lesson from {origin} on {lesson['adopted'][:10]} ({about})\nCue: {lesson['cue']}\n{lesson['text']}"
        yield Part(text, f"lessons/{number}.md", "an earlier lesson")


def surface_files(surface: Surface) -> dict[str, bytes]:
    return {f"surface/{path}": file.data for path, file in surface.files.items()}


def surface_parts(surface: Surface, components: Collection[Component]) -> Iterator[Part]:
    """The list of files, then the rules, then the other files that can be edited."""
    editable = sorted(
        (p for p in surface.files if surface.component(p) in components),
        key=lambda p: (p != surface.rules, p),
    )
    lines = []
    for path in editable:
        about = skills.description(surface.files[path]) if surface.component(path) == "skill" else None
        size = len(surface.files[path].text)
        lines.append(f"- `{path}`, {size:,} characters{f': {one_line(about, 160)}' if about else ''}")
    listing = "\n".join(lines) or "It has no files yet."
    yield Part(f"## The current harness\n{listing}", "harness.md", "the list of harness files")
    for path in editable:
        if not (file := surface.files[path]).binary:
            yield Part(f"### `{path}`\n{fenced(file.text)}", f"surface/{path}")
