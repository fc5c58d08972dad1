"""The pages of an export that are for people. An import reads none of them."""

from collections import defaultdict
from dataclasses import dataclass

from rsi_core.history.records import History, PastAdoption, PastLesson, PastRun
from rsi_core.text import one_line
from rsi_core.text.markdown import escaped, table

_GENERATED = (
    "<!-- `rsi export` writes this page anew each time. `rsi import` reads only the JSON records. -->"
)


@dataclass(frozen=True)
class Entry:
    name: str
    # Oldest first, with the reverts.
    adoptions: list[PastAdoption]
    runs: list[PastRun]

    @property
    def newest(self) -> PastAdoption:
        return [adoption for adoption in self.adoptions if not adoption.reverts][-1]

    @property
    def lessons(self) -> list[PastLesson]:
        return [lesson for adoption in reversed(self.adoptions) for lesson in adoption.lessons]

    @property
    def state(self) -> str:
        undone = {adoption.reverts for adoption in self.adoptions}
        standing = any(not each.reverts and each.id not in undone for each in self.adoptions)
        state = "in effect" if standing else "reverted"
        return f"{state} (fake)" if any(run.fake for run in self.runs) else state


def entries(history: History) -> list[Entry]:
    runs, by_name = {run.id: run for run in history.runs}, defaultdict(list)
    for adoption in history.oldest_first:
        by_name[adoption.entry].append(adoption)
    return [Entry(name, own, [runs[each.run] for each in own]) for name, own in sorted(by_name.items())]


def index(all_entries: list[Entry], history: History) -> str:
    lines = [
        f"- [{entry.name}]({entry.name}/EXPERIENCE.md), {entry.newest.created:%Y-%m-%d}, {entry.state}"
        + "".join(f": {escaped(lesson.cue)}" for lesson in entry.lessons[:1])
        for entry in all_entries
    ]
    blocks = ["# Harness library", _GENERATED, "\n".join(lines) or "Nothing has been adopted."]
    runs = sorted(history.runs, key=lambda run: (run.created, run.id))
    if loose := [_lesson(lesson) for run in runs for lesson in run.lessons]:
        blocks += ["## Lessons that no adoption has taken up", *loose]
    return "\n\n".join(blocks) + "\n"


def experience(entry: Entry) -> str:
    files = ", ".join(escaped(change.path) for change in entry.newest.changes) or "not recorded"
    facts = [
        f"State: {entry.state}",
        f"Task: {escaped(one_line(entry.runs[-1].task, 500))}",
        f"Files: {files}",
    ]
    rows = [
        (
            f"{each.created:%Y-%m-%d %H:%M}",
            "reverted" if each.reverts else "adopted",
            each.user,
            _remarks(each),
        )
        for each in entry.adoptions
    ]
    blocks = [
        f"# {entry.name}",
        _GENERATED,
        "\n".join(f"- {fact}" for fact in facts),
        "## Lessons",
        *(list(map(_lesson, entry.lessons)) or ["None."]),
        "## History",
        table(("When (UTC)", "What", "By", "Remarks"), rows),
    ]
    return "\n\n".join(blocks) + "\n"


def _lesson(lesson: PastLesson) -> str:
    return (
        f"### {escaped(lesson.cue)}\n\n{escaped(lesson.text)}\n\n"
        f"- Evidence: {escaped(lesson.evidence)} (confidence {lesson.confidence:.1f})\n"
        f"- Standing: {lesson.standing}; {escaped(lesson.basis)}"
    )


def _remarks(adoption: PastAdoption) -> str:
    remarks = (
        adoption.auto and "auto",
        adoption.branch and f"branch {adoption.branch}",
        adoption.aim and f"aimed at {adoption.aim.title}",
        adoption.outcomes and f"later sessions: {' '.join(outcome.effect for outcome in adoption.outcomes)}",
    )
    return ", ".join(str(remark) for remark in remarks if remark)
