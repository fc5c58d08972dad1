"""What each kind of editor is told and shown. The wording is in the templates beside this file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsi_core.evidence.digest import Digest
from rsi_core.harness.diffs import unified
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import Surface
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.missions import harness
from rsi_core.missions.budget import Part
from rsi_core.missions.evidence import Evidence
from rsi_core.missions.parts import Brief, Rank, framing, instructions, lesson_parts, render
from rsi_core.settings.schema import Settings
from rsi_core.text import fenced, one_line
from rsi_core.trials.rewriting import MAX_PROMPT_CHARS
from rsi_core.wire.views import LessonView

# These sections of a digest would show the judge which harness an attempt had, or repeat another part.
_NOT_FOR_THE_JUDGE = ["steps", "last message", "skills"]


@dataclass(frozen=True)
class Candidate:
    evidence: Evidence
    surface: Surface
    notes: str


@dataclass(frozen=True)
class Editing:
    """What a proposer or a composer starts from."""

    task: str
    # The project's surface today, and the one to edit, which differs in later sequential rounds.
    base: Surface
    surface: Surface
    probes: Sequence[Evidence]
    settings: Settings


def propose(editing: Editing, lever: str, lessons: Sequence[LessonView]) -> Brief:
    opening, closing = instructions("propose", editing.base, editing.surface, editing.settings, lever=lever)
    budget = editing.settings.budgets.propose
    parts = [opening, *_editing_parts(editing, budget), *lesson_parts(lessons)]
    return Brief("propose", budget, parts, _files(editing.probes, editing.surface), closing)


def compose(editing: Editing, candidates: Sequence[Candidate]) -> Brief:
    opening, closing = instructions("compose", editing.base, editing.surface, editing.settings)
    budgets = editing.settings.budgets
    proposed = [part for each in candidates for part in _candidate(each, editing.surface, budgets.digest)]
    parts = [opening, *_editing_parts(editing, budgets.compose), *proposed]
    seen = [*editing.probes, *(candidate.evidence for candidate in candidates)]
    return Brief("compose", budgets.compose, parts, _files(seen, editing.surface), closing)


def select(task: str, attempts: Sequence[Evidence], settings: Settings) -> Brief:
    """`attempts` carry shuffled ids as their labels. Nothing in the mission shows which harness an attempt had."""
    opening, closing = framing("select", ids=[attempt.label for attempt in attempts])
    parts = [opening, _task(task)]
    share = settings.budgets.select // (2 * len(attempts))
    files = {}
    for attempt in attempts:
        label, digest = attempt.label, attempt.digest
        work = fenced(attempt.work, "diff") if attempt.work else "It changed no file."
        parts += [
            Part(digest.render(label, share, _NOT_FOR_THE_JUDGE), attempt.path("digest.md"), group=label),
            Part(f"Work of {label}:\n{work}", attempt.path("work.md"), group=label),
            Part(
                f"Last message of {label}:\n{fenced(digest.answer)}", attempt.path("answer.md"), group=label
            ),
        ]
        files[attempt.path("digest.md")] = digest.render(label, 2**31, _NOT_FOR_THE_JUDGE).encode()
    return Brief("select", settings.budgets.select, parts, files, closing)


def reflect(task: str, base: Surface, before: Evidence, adopted: Candidate, settings: Settings) -> Brief:
    size, after = settings.budgets.reflect // 4, adopted.evidence
    diff = fenced(unified(base.changes_to(adopted.surface)), "diff")
    opening, closing = framing("reflect")
    parts = [
        opening,
        _task(task),
        Part(f"## Before\n{before.digest.render(before.label, size)}", before.path("digest.md")),
        Part(f"## After\n{after.digest.render(after.label, size)}", after.path("digest.md")),
        Part(f"## The adopted change\n{adopted.notes}\n{diff}", "change.md", "the adopted change"),
    ]
    return Brief(
        "reflect", settings.budgets.reflect, parts, _files([before, after], adopted.surface), closing
    )


def rewrite(message: str, fix: str, tests: str, settings: Settings) -> Brief:
    parts = [
        Part(render("rewrite", size=MAX_PROMPT_CHARS)),
        Part(f"## The commit's message\n{fenced(message)}", "message.md", "the commit's message"),
        Part(f"## Its tests\n{fenced(tests, 'diff')}", "tests.md", "the change to the tests"),
        Part(f"## Its fix\n{fenced(fix, 'diff')}", "fix.md", "the fix"),
    ]
    return Brief("propose", settings.budgets.propose, parts, {})


def check_budgets(settings: Settings, layout: Layout) -> None:
    """Raises BudgetError if an editor's mission might not fit, so that a run fails before it pays for probes."""
    # The longest digest, a retry, and more optional text than fits.
    longest = Digest(facts="x" * min(settings.budgets.digest, 10**7), sections={}, answer="")
    empty = Surface.empty(layout)
    editing = Editing("x" * 10**6, empty, empty, [Evidence("ref0", longest)], settings)
    for brief in (propose(editing, "INV", []), propose(editing, "DOM", []), compose(editing, [])):
        brief.mission("x" * MAX_REFUSAL_CHARS)


def _editing_parts(editing: Editing, budget: int) -> list[Part]:
    """Only one digest is mandatory, so that any repository fits at any k."""
    first, *others = editing.probes
    size, surface = editing.settings.budgets.digest, editing.surface
    digest = first.digest.render(first.label, size)
    opened = {path for probe in editing.probes for path in probe.opened(surface)}
    return [
        *harness.parts(surface, editing.settings.editable, opened, f"{editing.task}\n{digest}", budget),
        _task(editing.task),
        Part(f"## Evidence\n{digest}"),
        *first.excerpts(budget // 6),
        *(_digest(probe, size, Rank.CONTEXT) for probe in others),
    ]


def _task(task: str) -> Part:
    return Part(f"## The task that the agent was given\n{fenced(task)}", "task.md", "the task")


def _digest(probe: Evidence, size: int, rank: Rank, group: str | None = None) -> Part:
    return Part(probe.digest.render(probe.label, size), probe.path("digest.md"), group=group, rank=rank)


def _candidate(candidate: Candidate, base: Surface, digest_size: int) -> Iterator[Part]:
    label, digest = candidate.evidence.label, candidate.evidence.digest
    diff = unified(base.changes_to(candidate.surface))
    result = "; ".join(digest.sections[name].split("\n")[0] for name in ("verifier", "tools"))
    folder = f"proposals/{label}"
    yield Part(f"## Proposal {label}\n{one_line(result, 200)}", f"{folder}/result.md", group=label)
    change = fenced(diff, "diff") if diff else "none. Its probe shows how much runs vary by chance."
    yield Part(f"Change of {label}:\n{change}", f"{folder}/change.md", group=label)
    yield _digest(candidate.evidence, digest_size, Rank.SEEN, label)
    if candidate.notes:
        notes = f"Notes of {label}'s editor:\n{fenced(candidate.notes)}"
        yield Part(notes, f"{folder}/notes.md", group=label, rank=Rank.CONTEXT)


def _files(probes: Sequence[Evidence], surface: Surface) -> dict[str, bytes]:
    files = harness.files(surface)
    for probe in probes:
        files |= probe.files
    return files
