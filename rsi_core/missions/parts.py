"""What missions of every kind are made of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsi_core.harness.guards.budgets import rules_limit
from rsi_core.harness.surface import Surface
from rsi_core.missions.budget import DROPPED_INDEX, Mission, Part, assemble
from rsi_core.settings.schema import Settings
from rsi_core.wire.views import LessonView

_TEMPLATES = Environment(
    loader=PackageLoader("rsi_core", "missions"), undefined=StrictUndefined, trim_blocks=True
)


class Rank(IntEnum):
    """The order in which parts get a mission's room."""

    ESSENTIAL = 0
    # The rules and skills that the agent saw.
    SEEN = 1
    # Output and diffs, as they were.
    RAW = 2
    CONTEXT = 3
    # The rest of long rules. A passage's rank is this plus its place in the order of relevance.
    MORE_SEEN = 4
    BACKGROUND = 1_000_000


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.md").render(**values).strip()


def framing(template: str, **values: object) -> tuple[Part, str]:
    """What comes before a mission's material, and what comes after. In the template, `---` separates them."""
    opening, closing = render(template, **values).split("\n---\n", 1)
    return Part(opening.strip()), closing


@dataclass(frozen=True)
class Brief:
    """A mission before assembly, and the files of the folder that its editor works in."""

    setting: str
    budget: int
    parts: Sequence[Part]
    extra_files: Mapping[str, bytes]
    # Instructions that come after the material, since a small model forgets earlier ones.
    closing: str = ""

    def mission(self, refusal: str | None = None) -> Mission:
        """The first mission, or the retry's. A retry omits the refused reply, which a small model would copy."""
        retry = render("retry", refusal=refusal) if refusal else ""
        return assemble(self.parts, self.budget, self.setting, f"{retry}\n\n{self.closing}".strip())

    def files(self, mission: Mission, reply: str = "") -> dict[str, bytes]:
        named = {part.path: part.text.encode() for part in (*self.parts, *mission.dropped) if part.path}
        refused = {"refused-reply.md": reply.encode()} if reply else {}
        return {**named, **refused, **self.extra_files, DROPPED_INDEX: mission.index.encode()}


def instructions(
    template: str, base: Surface, surface: Surface, settings: Settings, **values: object
) -> tuple[Part, str]:
    """The opening and the closing of a mission that asks for edits."""
    rules = surface.files.get(surface.rules)
    return framing(
        template,
        layout=surface.layout,
        budgets=settings.budgets,
        rules=surface.rules,
        rules_room=rules_limit(base, settings.budgets) - (len(rules.text) if rules else 0),
        granted={name: place for name in settings.components for place in surface.places([name])},
        nested=surface.places(["nested"]),
        may_edit_imports="import" in settings.components and bool(surface.layout.import_depth),
        can_read=bool(settings.editor_tools),
        **values,
    )


def lesson_parts(lessons: Sequence[LessonView]) -> Iterator[Part]:
    for number, lesson in enumerate(lessons, 1):
        origin = "a change adopted" if lesson["adoption"] else "a diagnosis"
        about = f"{lesson['standing']}: {lesson['basis']}; confidence {lesson['confidence']:.1f}"
        text = f"## Lesson from {origin} on {lesson['adopted'][:10]} ({about})\nCue: {lesson['cue']}\n{lesson['text']}"
        yield Part(text, f"lessons/{number}.md", "an earlier lesson", rank=Rank.CONTEXT)
