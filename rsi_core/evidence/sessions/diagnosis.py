"""A model's diagnosis of friction: what it is shown, and what is accepted of its reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rsi_core.errors import Invalid
from rsi_core.evidence.sessions import corrections, splitting
from rsi_core.evidence.sessions.records import Draft, Incident, Trouble
from rsi_core.evidence.sessions.words import REUSE, share
from rsi_core.harness import diffs
from rsi_core.harness.surface import Change, Surface
from rsi_core.missions import harness, proposals, replies
from rsi_core.missions.budget import Part
from rsi_core.missions.lesson import Lesson
from rsi_core.missions.parts import Brief, Rank, instructions, lesson_parts
from rsi_core.settings.schema import Settings
from rsi_core.text import count, fenced
from rsi_core.text.words import words
from rsi_core.wire.views import LessonView

MAX_EVENTS, MAX_BYTES = 300, 48_000
MAX_LESSONS, MAX_CANDIDATES = 3, 5
QUOTE_CHARS = 12


def shown(troubles: Sequence[Trouble]) -> list[Trouble]:
    """The worst troubles that fit the limits. Each is shown whole or not at all."""
    kept, events, size = [], 0, 0
    for trouble in troubles:
        own_size = len(_evidence(trouble).encode())
        if events + len(trouble.examples) <= MAX_EVENTS and size + own_size <= MAX_BYTES:
            kept.append(trouble)
            events, size = events + len(trouble.examples), size + own_size
    return kept


def brief(
    troubles: Sequence[Trouble], surface: Surface, lessons: Sequence[LessonView], settings: Settings
) -> Brief:
    opening, closing = instructions(
        "diagnose", surface, surface, settings, quote_chars=QUOTE_CHARS, lessons=MAX_LESSONS
    )
    evidence = [
        Part(
            _evidence(trouble), f"friction/{number}.md", rank=Rank.ESSENTIAL if number <= 3 else Rank.CONTEXT
        )
        for number, trouble in enumerate(shown(troubles), 1)
    ]
    budget, friction = settings.budgets.diagnose, "\n".join(part.text for part in evidence)
    parts = [opening, *harness.parts(surface, settings.editable, (), friction, budget), *evidence]
    if omitted := len(troubles) - len(evidence):
        limits = f"the limits of {MAX_EVENTS} events and {MAX_BYTES // 1000} KB"
        parts.append(Part(f"Left out to keep within {limits}: {count(omitted, 'further kind')} of friction."))
    return Brief("diagnose", budget, [*parts, *lesson_parts(lessons)], harness.files(surface), closing)


def _evidence(trouble: Trouble) -> str:
    slowly = ", slowly" if trouble.slow else ""
    events = "\n\n".join(
        "\n".join(f"{name}: {text}" for name, text in _fields(each)) for each in trouble.examples
    )
    return f"## Friction: {trouble.aim.kind}, {trouble.how_often}{slowly}\n{fenced(events)}"


def _fields(incident: Incident) -> Iterator[tuple[str, str]]:
    fields = {
        "tool": incident.tool,
        "call": incident.call,
        "the user said" if incident.kind == "correction" else "answer": incident.said,
        "next it ran": incident.between,
        "what then worked": incident.fix,
    }
    return ((name, text) for name, text in fields.items() if text)


def read(
    reply: str, troubles: Sequence[Trouble], surface: Surface, settings: Settings
) -> tuple[list[Draft], list[Lesson], list[Trouble]]:
    """The reply's candidates, its lessons, and the troubles that it quotes."""
    proposal = proposals.read(reply, settings.budgets.notes)
    lessons = replies.parse_lessons(reply, MAX_LESSONS)
    quoted = [trouble for trouble in shown(troubles) if _is_quoted(trouble, proposal.notes)]
    if not proposal.edits:
        return [], lessons, quoted
    if not quoted:
        raise Invalid(
            f"<notes> quotes no evidence. For each change, copy at least {QUOTE_CHARS} characters of a call or "
            "an answer from the mission exactly, and put them in double quotes."
        )
    drafts = splitting.drafts(proposal, surface)
    if len(drafts) > MAX_CANDIDATES:
        raise Invalid(f"The reply makes {len(drafts)} separate changes, and may make {MAX_CANDIDATES}.")

    def aimed(draft: Draft) -> Draft:
        own = words(repr(draft.edits))
        return replace(draft, aim=max(quoted, key=lambda trouble: len(own & words(_evidence(trouble)))).aim)

    return list(map(aimed, drafts)), lessons, quoted


def from_a_correction(
    changes: Sequence[Change], troubles: Sequence[Trouble], quoted: Sequence[Trouble]
) -> bool:
    """Whether the reply quotes a correction, or its changes repeat most of a correction's words."""
    lines = (line for change in changes for line in diffs.added_lines(change))
    own = {stem for line in lines for stem in corrections.stems(corrections.key(line))}
    return any(
        trouble in quoted or share(corrections.stems(trouble.aim.key), own) >= REUSE
        for trouble in troubles
        if trouble.aim.kind == "correction"
    )


def _is_quoted(trouble: Trouble, notes: str) -> bool:
    # The text between any two quotation marks is tried, since a quoted error often has quotes of its own.
    quotes = [" ".join(piece.split()) for piece in re.split('["“”`]', notes)[1:-1]]
    texts = [text for example in trouble.examples for _, text in _fields(example)]
    return any(len(quote) >= QUOTE_CHARS and quote in text for quote in quotes for text in texts)
