"""How far an imported lesson is believed, and what the revert of an imported adoption may write."""

from collections.abc import Iterator

from rsi_core.harness.guards import code, content, frozen, gaming, invisible, links, secrets
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Change, Surface
from rsi_core.history.records import PastLesson
from rsi_core.settings.schema import Settings
from rsi_core.wire.views import Standing

_POWERFUL: dict[Component | None, str] = {
    "script": "a script",
    "middleware": "middleware",
    "subagent": "a subagent",
    "system": "the system prompt",
}


def standing(claimed: Standing, adopted: bool) -> Standing:
    """A cluster cannot verify another cluster's measurements, so no imported lesson counts as earned."""
    if claimed in ("earned", "unverified"):
        return "unverified" if adopted else "candidate"
    return claimed


def objection(lesson: PastLesson) -> str | None:
    """Editors read lessons, so a lesson must pass the same scans as the text of a harness."""
    text = "\n\n".join((lesson.cue, lesson.text, lesson.evidence, lesson.basis)).replace("\r\n", "\n")
    scans = (secrets.scan, invisible.scan, gaming.scan, code.scan_prose)
    return next((finding.problem.partition(". ")[0] for scan in scans for finding in scan(text)), None)


def revert_warnings(current: Surface, changes: list[Change], settings: Settings) -> list[str]:
    """What such a revert writes was never seen at this cluster's gate.

    Raises Invalid for a place where no adoption could have written. A warning needs a person's consent.
    """
    forbidden = settings.forbidden
    misplaced = [
        f"{change.path}: an imported adoption may not change a path that matches the project's forbiddenGlobs."
        for change in changes
        if forbidden.match_file(change.path)
    ]
    misplaced += [f"{path}: {problem}" for path, problem in frozen.problems(current, changes)]
    misplaced += [
        f"{change.path}: an imported adoption may not change a file outside the harness."
        for change in changes
        if not current.component(change.path) and change.path not in current.layout.rules_names
    ]
    refuse([*misplaced, *links.problems(current, changes, forbidden)])
    problems = (shown(problem, 300) for problem in content.problems(current, changes))
    return [*_powerful(current, changes), *problems]


def _powerful(current: Surface, changes: list[Change]) -> Iterator[str]:
    for change in changes:
        component = current.component(change.path)
        # Deleting a script is harmless, but deleting middleware may remove a restriction on the agent.
        if component in _POWERFUL and (change.after or component == "middleware"):
            yield f"{change.path} is {_POWERFUL[component]}, and only the import vouches for this change to it"
        elif change.real != change.path and current.component(change.real) in _POWERFUL:
            yield f"{change.path} is {change.real} through a link, and only the import vouches for this change to it"
