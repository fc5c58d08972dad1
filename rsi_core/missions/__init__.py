"""What each kind of editor is told and shown. The wording is in the templates beside this file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsi_core import skills
from rsi_core.budget import DROPPED_INDEX, Mission, Part, assemble
from rsi_core.diffs import unified
from rsi_core.digest import Digest
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.settings import Settings
from rsi_core.surface import Surface
from rsi_core.text import fenced, one_line
from rsi_core.views import LessonView

_TEMPLATES = Environment(
    loader=PackageLoader("rsi_core", "missions"), undefined=StrictUndefined, trim_blocks=True
)


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.md").render(**values).strip()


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
        parts = {part.path: part.text.encode() for part in self._parts(reply, reply) if part.path}
        return {**parts, **self.extra_files, DROPPED_INDEX: mission.index.encode()}

    def _parts(self, refusal: str | None, reply: str) -> Sequence[Part]:
        if not refusal:
            return self.parts
        previous = Part(f"## Your refused reply\n{fenced(reply)}", "refused-reply.md", "your refused reply")
        return [self.parts[0], Part(_render("retry", refusal=refusal)), previous, *self.parts[1:]]


def system_prompt() -> str:
    return _render("system")


def propose(
    lever: str,
    task: str,
    surface: Surface,
    probes: Sequence[Evidence],
    lessons: Sequence[LessonView],
    settings: Settings,
) -> Brief:
    first, *others = (_digest(probe, settings.budgets.digest) for probe in probes)
    index, *bodies = _surface_parts(surface)
    parts = [
        Part(_render("propose", lever=lever, **_editing(surface, settings))),
        _task(task),
        Part(f"## Evidence\n{first.text}"),
        index,
        *(_lesson(number, lesson) for number, lesson in enumerate(lessons, 1)),
        *bodies[:1],
        *others,
        *bodies[1:],
    ]
    return Brief("propose", settings.budgets.propose, parts, _files(probes, surface))


def compose(
    task: str,
    surface: Surface,
    probes: Sequence[Evidence],
    candidates: Sequence[Candidate],
    settings: Settings,
) -> Brief:
    size = settings.budgets.digest
    first, *others = (_digest(probe, size) for probe in probes)
    index, *bodies = _surface_parts(surface)
    parts = [
        Part(_render("compose", **_editing(surface, settings))),
        _task(task),
        Part(f"## Evidence on the current harness\n{first.text}"),
        *(part for candidate in candidates for part in _candidate(candidate, surface, size)),
        index,
        *bodies[:1],
        *others,
        *bodies[1:],
    ]
    seen = [*probes, *(candidate.evidence for candidate in candidates)]
    return Brief("compose", settings.budgets.compose, parts, _files(seen, surface))


def select(task: str, attempts: Sequence[Evidence], settings: Settings) -> Brief:
    """`attempts` carry shuffled ids as their labels. Whatever would give away a surface is withheld."""
    parts = [Part(_render("select", ids=[attempt.label for attempt in attempts])), _task(task)]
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
        Part(_render("reflect")),
        _task(task),
        Part(f"## Before\n{before.digest.render(before.label, size)}", before.path("digest.md")),
        Part(f"## After\n{after.digest.render(after.label, size)}", after.path("digest.md")),
        Part(f"## The adopted change\n{adopted.notes}\n{diff}", "change.md", "the adopted change"),
    ]
    return Brief("reflect", settings.budgets.reflect, parts, _files([before, after], adopted.surface))


def check_budgets(settings: Settings) -> None:
    """Raise the budget error now that an editor could otherwise meet after probes were paid for."""
    # The longest digest, a retry, and more optional text than fits.
    longest = Digest(facts="x" * min(settings.budgets.digest, 10**7), sections={}, answer="")
    probes, task = [Evidence("ref0", longest, "", "")], "x" * 10**7
    for brief in (
        propose("INV", task, Surface(), probes, [], settings),
        propose("DOM", task, Surface(), probes, [], settings),
        compose(task, Surface(), probes, [], settings),
    ):
        brief.mission("x" * MAX_REFUSAL_CHARS)


def _editing(surface: Surface, settings: Settings) -> dict[str, object]:
    budgets = settings.budgets
    size = len(surface.files[surface.rules].text) if surface.rules in surface.files else 0
    room = budgets.agents_md // 10 if size > budgets.agents_md else budgets.agents_md - size
    return {"rules": surface.rules, "layout": surface.layout, "budgets": budgets, "rules_room": room}


def _task(task: str) -> Part:
    return Part(f"## The task that the agent was given\n{fenced(task)}", "task.md", "the task")


def _digest(probe: Evidence, size: int) -> Part:
    return Part(probe.digest.render(probe.label, size), probe.path("digest.md"))


def _lesson(number: int, lesson: LessonView) -> Part:
    text = (
        f"## Lesson from a change adopted on {lesson['adopted'][:10]} (confidence {lesson['confidence']:.1f})\n"
        f"Cue: {lesson['cue']}\n{lesson['text']}"
    )
    return Part(text, f"lessons/{number}.md", "an earlier lesson")


def _surface_parts(surface: Surface) -> Iterator[Part]:
    """The list of files, then the rules, then the other files that can be edited."""
    editable = sorted(
        (p for p in surface.files if surface.component(p)), key=lambda p: (p != surface.rules, p)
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
    files = {f"surface/{path}": file.data for path, file in surface.files.items()}
    for probe in probes:
        files |= probe.files | {probe.path("digest.md"): probe.digest.render(probe.label, 2**31).encode()}
    return files
