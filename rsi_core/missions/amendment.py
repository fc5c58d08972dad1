"""A search's mission: several rollouts of one cause, passing ones beside them, and the edits that were tried."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from rsi_core.harness.surface import Surface
from rsi_core.missions import harness
from rsi_core.missions.budget import Part
from rsi_core.missions.evidence import Evidence
from rsi_core.missions.parts import Brief, Rank, instructions, lesson_parts
from rsi_core.search.state import Aim, Fate
from rsi_core.settings.schema import Settings
from rsi_core.text import CUT, fenced
from rsi_core.wire.views import LessonView

_FATES: dict[Fate, str] = {
    "racing": "is still being tried",
    "kept": "helped, and was kept",
    "invalid": "was refused",
    "repeat": "repeated an earlier edit",
    "conflict": "does not fit together with the edits that were kept",
    "no_gain": "did not help",
    "harmful": "made other tasks fail",
    "pruned": "was not needed",
    "undecided": "was not tried to the end",
}
_CONDUCT = ("tools", "steps", "changed files")
_DETAILS = ("errors", "last message", "rework", "skills")
# A longer task gets room only after what the agent did.
_SHORT_TASK_CHARS = 600
# Shorter text can be a held-out task's by chance. `_WITHHELD` is no longer, so that no part grows.
_FEWEST_HELD_OUT_CHARS = 20
_WITHHELD = "[a held-out task]"
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Rollout:
    prompt: str
    evidence: Evidence


@dataclass(frozen=True)
class Earlier:
    label: str
    diff: str
    fate: Fate


@dataclass(frozen=True)
class Amending:
    aim: Aim
    # The project's surface today, and the one to edit.
    base: Surface
    surface: Surface
    shown: Sequence[Rollout]
    contrast: Sequence[Rollout]
    tried: Sequence[Earlier]
    settings: Settings


def brief(amending: Amending, lessons: Sequence[LessonView]) -> Brief:
    settings, surface, shown = amending.settings, amending.surface, amending.shown
    budget, rollouts = settings.budgets.propose, [*shown, *amending.contrast]
    tried = [_earlier(each, place) for place, each in enumerate(amending.tried) if each.diff]
    opening, closing = instructions(
        "evolve", amending.base, surface, settings, aim=amending.aim, has_tried=bool(tried)
    )
    opened = {path for each in rollouts for path in each.evidence.opened(surface)}
    about = "\n".join(f"{each.prompt}\n{each.evidence.verifier}" for each in shown)
    parts = [opening, *harness.parts(surface, settings.editable, opened, about, budget), *tried]
    if amending.contrast:
        parts.append(Part("## Probes that passed, to compare with"))
        parts += [part for each in amending.contrast for part in _summary(each, Rank.CONTEXT)]
    # These come last, where a small model attends best.
    parts += [*lesson_parts(lessons), Part(f"## {'Costly' if amending.aim == 'cost' else 'Failed'} probes")]
    for place, each in enumerate(shown):
        first, *rest = _summary(each, Rank.ESSENTIAL)
        parts += [first if place else replace(first, path=None), *rest, *_details(each.evidence, budget)]
    files = harness.files(surface)
    for each in rollouts:
        files |= each.evidence.files | {each.evidence.path("task.md"): each.prompt.encode()}
    return Brief("propose", budget, parts, files, closing)


def _summary(rollout: Rollout, rank: Rank) -> Iterator[Part]:
    """How the check ended, the task, and the agent's steps."""
    evidence, label = rollout.evidence, rollout.evidence.label
    others = [name for name in evidence.digest.sections if name != "verifier"]
    yield Part(evidence.digest.render(label, 2**31, others), evidence.path("digest.md"), rank=rank)
    task_rank = max(rank, Rank.RAW if len(rollout.prompt) <= _SHORT_TASK_CHARS else Rank.CONTEXT)
    yield Part(f"Task of {label}:\n{fenced(rollout.prompt)}", evidence.path("task.md"), rank=task_rank)
    yield _sections(evidence, _CONDUCT, "steps", max(rank, Rank.RAW))


def _details(evidence: Evidence, budget: int) -> Iterator[Part]:
    yield _sections(evidence, _DETAILS, "errors", Rank.CONTEXT)
    for part in evidence.excerpts(budget // 12):
        yield replace(part, text=f"In {evidence.label}: {part.text}", rank=max(part.rank, Rank.MORE_SEEN))


def _sections(evidence: Evidence, names: Sequence[str], title: str, rank: Rank) -> Part:
    """Each of these sections begins with its name, and one that has nothing to report ends with "none"."""
    texts = [
        text for name in names if not re.fullmatch(r"[\w ]+: none", text := evidence.digest.sections[name])
    ]
    body = "\n".join(texts) or "Errors: none"
    return Part(f"In {evidence.label}: {body}", evidence.path("digest.md"), f"the {title}", rank=rank)


def _earlier(edit: Earlier, place: int) -> Part:
    lines = [line for line in edit.diff.split("\n") if line.startswith(("+", "-")) and line[1:].strip()]
    change = fenced("\n".join(lines), "diff")
    text = f"## An edit that was already tried, and {_FATES[edit.fate]}\n{change}"
    rank = Rank.RAW if place < 3 else Rank.CONTEXT
    return Part(text, f"tried/{edit.label}.md", "an edit that was tried", rank=rank)


def without(whole: Brief, held_out: Sequence[str], training: Sequence[str]) -> Brief:
    """The brief without the texts of held-out tasks, which an agent may have met in a changelog, a test or the code."""
    texts = {text.strip() for prompt in held_out for text in (prompt, prompt.partition("\n")[0])}
    known = "\n".join(training)
    shown = [
        *(part.text for part in whole.parts),
        *(data.decode(errors="replace") for data in whole.extra_files.values()),
    ]
    # A suite's commits have many lines, and their words rule out most of them at little cost.
    present = {word for text in shown for word in _WORD.findall(text)}
    forms = {
        form
        for text in texts
        for form in _forms(text)
        if len(form) >= _FEWEST_HELD_OUT_CHARS
        and present.issuperset(_WORD.findall(form)[1:-1])
        and text not in known
    }
    own = sorted(forms, key=lambda form: (-len(form), form))

    def clean(text: str) -> str:
        for form in own:
            text = text.replace(form, _WITHHELD)
        pieces = CUT.split(text)
        # No overlap is the empty text, which is always known.
        for at, form in product(range(1, len(pieces), 2), own):
            if (start := _overlap(pieces[at - 1], form)) not in known:
                pieces[at - 1] = pieces[at - 1].removesuffix(start) + _WITHHELD
            if (end := _overlap(form, pieces[at + 1])) not in known:
                pieces[at + 1] = _WITHHELD + pieces[at + 1].removeprefix(end)
        return "".join(pieces)

    return replace(
        whole,
        parts=[replace(part, text=clean(part.text)) for part in whole.parts],
        extra_files={
            path: clean(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            for path, data in whole.extra_files.items()
        },
    )


def _forms(text: str) -> set[str]:
    """As it is, as a digest puts it on one line, and as a transcript has it among a call's arguments."""
    return {text, " ".join(text.split()), json.dumps(text, ensure_ascii=False)[1:-1]}


def _overlap(left: str, right: str) -> str:
    """The longest text that ends `left` and begins `right`. Nothing if it is short enough to be chance."""
    head = right[:_FEWEST_HELD_OUT_CHARS]
    at = left.find(head, max(0, len(left) - len(right))) if len(head) == _FEWEST_HELD_OUT_CHARS else -1
    while at >= 0 and not right.startswith(left[at:]):
        at = left.find(head, at + 1)
    return left[at:] if at >= 0 else ""
