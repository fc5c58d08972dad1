"""Checking the file that a change really writes when its path leads through a link."""

from collections.abc import Iterator

from rsi_core.harness.guards.paths import fold, in_git
from rsi_core.harness.surface import Change, Surface
from rsi_core.judging.names import is_runner_setting, is_test
from rsi_core.text import globs


def problems(base: Surface, changes: list[Change], forbidden: globs.Spec) -> Iterator[str]:
    written: dict[str, str] = {}
    for change in changes:
        if problem := _target_problem(base, change, forbidden):
            yield f"{change.path}: {problem}"
        elif (other := written.setdefault(fold(change.real), change.path)) != change.path:
            yield f"{change.path} and {other} are the same file, through a link. Edit only one of them."


def _target_problem(base: Surface, change: Change, forbidden: globs.Spec) -> str | None:
    real = base.real(change.path)
    if real == change.path:
        return None
    fix = "Put the change in another file."
    if real is None or real.startswith("/") or ".." in real.split("/"):
        return f"it leads through a link out of the project. {fix}"
    if in_git(real):
        return f"it leads through a link into `.git`. {fix}"
    if forbidden.match_file(real):
        return f"it leads through a link to {real}, which matches the project's forbiddenGlobs. {fix}"
    if (is_test(real) and not is_test(change.path)) or is_runner_setting(real):
        return f"it leads through a link to {real}, which belongs to the project's tests. {fix}"
    if change.path in base.links and change.after is None:
        return f"it is a link to {real}, and a link cannot be deleted. Edit its text, or leave it."
    if change.path in base.links and not real.lower().endswith((".md", ".markdown")):
        return f"it is a link to {real}, which is not a Markdown file. {fix}"
    if change.before is None and real in base.files:
        return f"it leads through a link to {real}, which exists. Edit that file."
    return None
