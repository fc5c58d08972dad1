"""What each kind of editor is told and shown. The wording is in the templates beside this file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsi_core.budget import Part
from rsi_core.diffs import unified
from rsi_core.digest import Digest
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.missions.parts import Brief, instructions, lesson_parts, render, surface_files, surface_parts
from rsi_core.settings import Settings
from rsi_core.surface import Surface
from rsi_core.text import fenced, one_line
from rsi_core.trials.rewriting import MAX_PROMPT_CHARS
from rsi_core.views import LessonView


@dataclass(frozen=True)
class Evidence:
    """One probe: its digest, its transcript as Markdown, and the diff of the agent's work."""

    label: str
    digest: Digest
    transcript: str
    work: str

    def path(self, name: str) -> str:
        return f"evidence/{self.label}/{name}"

    @property
    def files(self) -> dict[str, bytes]:
        return {
            self.path("transcript.md"): self.transcript.encode(),
            self.path("work.diff"): self.work.encode(),
        }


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


def system_prompt() -> str:
    return render("system")


def propose(editing: Editing, lever: str, lessons: Sequence[LessonView]) -> Brief:
    learned = list(lesson_parts(lessons))
    parts = _editing_parts(editing, _instructions("propose", editing, lever=lever), learned)
    return Brief("propose", editing.settings.budgets.propose, parts, _files(editing.probes, editing.surface))


def compose(editing: Editing, candidates: Sequence[Candidate]) -> Brief:
    budgets = editing.settings.budgets
    proposed = [part for each in candidates for part in _candidate(each, editing.surface, budgets.digest)]
    parts = _editing_parts(editing, _instructions("compose", editing), proposed)
    seen = [*editing.probes, *(candidate.evidence for candidate in candidates)]
    return Brief("compose", budgets.compose, parts, _files(seen, editing.surface))


def select(task: str, attempts: Sequence[Evidence], settings: Settings) -> Brief:
    """`attempts` carry shuffled ids as their labels. Whatever would give away a surface is withheld."""
    parts = [Part(render("select", ids=[attempt.label for attempt in attempts])), _task(task)]
    share = settings.budgets.select // (2 * len(attempts))
    files = {}
    for attempt in attempts:
        label, digest = attempt.label, attempt.digest
        work = fenced(attempt.work, "diff") if attempt.work else "It changed no file."
        parts += [
            Part(digest.render(label, share, hide=["skills"]), attempt.path("digest.md"), group=label),
            Part(f"Work of {label}:\n{work}", attempt.path("work.md"), group=label),
            Part(
                f"Last message of {label}:\n{fenced(digest.answer)}", attempt.path("answer.md"), group=label
            ),
        ]
        files[attempt.path("digest.md")] = digest.render(label, 2**31, hide=["skills"]).encode()
    return Brief("select", settings.budgets.select, parts, files)


def reflect(task: str, base: Surface, before: Evidence, adopted: Candidate, settings: Settings) -> Brief:
    size, after = settings.budgets.reflect // 4, adopted.evidence
    diff = fenced(unified(base.changes_to(adopted.surface)), "diff")
    parts = [
        Part(render("reflect")),
        _task(task),
        Part(f"## Before\n{before.digest.render(before.label, size)}", before.path("digest.md")),
        Part(f"## After\n{after.digest.render(after.label, size)}", after.path("digest.md")),
        Part(f"## The adopted change\n{adopted.notes}\n{diff}", "change.md", "the adopted change"),
    ]
    return Brief("reflect", settings.budgets.reflect, parts, _files([before, after], adopted.surface))


def rewrite(message: str, fix: str, tests: str, settings: Settings) -> Brief:
    parts = [
        Part(render("rewrite", size=MAX_PROMPT_CHARS)),
        Part(f"## The commit's message\n{fenced(message)}", "message.md", "the commit's message"),
        Part(f"## Its tests\n{fenced(tests, 'diff')}", "tests.md", "the change to the tests"),
        Part(f"## Its fix\n{fenced(fix, 'diff')}", "fix.md", "the fix"),
    ]
    return Brief("propose", settings.budgets.propose, parts, {})


def check_budgets(settings: Settings) -> None:
    """Raise the budget error now that an editor could otherwise meet after probes were paid for."""
    # The longest digest, a retry, and more optional text than fits.
    longest = Digest(facts="x" * min(settings.budgets.digest, 10**7), sections={}, answer="")
    editing = Editing("x" * 10**6, Surface(), Surface(), [Evidence("ref0", longest, "", "")], settings)
    for brief in (propose(editing, "INV", []), propose(editing, "DOM", []), compose(editing, [])):
        brief.mission("x" * MAX_REFUSAL_CHARS)


def _instructions(template: str, editing: Editing, **values: str) -> Part:
    return instructions(template, editing.base, editing.surface, editing.settings, **values)


def _editing_parts(editing: Editing, opening: Part, own: Sequence[Part]) -> list[Part]:
    """Only the instructions and one digest are mandatory, so that any repository fits at any k."""
    first, *others = (_digest(probe, editing.settings.budgets.digest) for probe in editing.probes)
    index, *bodies = surface_parts(editing.surface, editing.settings.editable)
    evidence = Part(f"## Evidence\n{first.text}")
    return [opening, _task(editing.task), evidence, *own, index, *bodies[:1], *others, *bodies[1:]]


def _task(task: str) -> Part:
    return Part(f"## The task that the agent was given\n{fenced(task)}", "task.md", "the task")


def _digest(probe: Evidence, size: int) -> Part:
    return Part(probe.digest.render(probe.label, size), probe.path("digest.md"))


def _candidate(candidate: Candidate, base: Surface, digest_size: int) -> Iterator[Part]:
    label, digest = candidate.evidence.label, candidate.evidence.digest
    diff = unified(base.changes_to(candidate.surface))
    result = "; ".join(digest.sections[name].split("\n")[0] for name in ("verifier", "tools"))
    folder = f"proposals/{label}"
    yield Part(f"## Proposal {label}\n{one_line(result, 200)}", f"{folder}/result.md", group=label)
    change = fenced(diff, "diff") if diff else "none. Its probe shows how much runs vary by chance."
    yield Part(f"Change of {label}:\n{change}", f"{folder}/change.md", group=label)
    yield Part(digest.render(label, digest_size), candidate.evidence.path("digest.md"), group=label)
    if candidate.notes:
        yield Part(
            f"Notes of {label}'s editor:\n{fenced(candidate.notes)}", f"{folder}/notes.md", group=label
        )


def _files(probes: Sequence[Evidence], surface: Surface) -> dict[str, bytes]:
    files = surface_files(surface)
    for probe in probes:
        files |= probe.files | {probe.path("digest.md"): probe.digest.render(probe.label, 2**31).encode()}
    return files
