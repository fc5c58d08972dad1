"""The limits on how much a delta may grow the text that the model reads."""

from collections.abc import Iterator

from rsi_core.harness import section, skills
from rsi_core.harness.layout import TEXTS
from rsi_core.harness.surface import Change, File, Surface
from rsi_core.settings.schema import Budgets


def rules_limit(base: Surface, budgets: Budgets) -> int:
    """The most characters that the rules file may have after a delta on `base`."""
    return _grown(_size(base.files.get(base.rules)), budgets)


def _grown(size: int, budgets: Budgets) -> int:
    return budgets.agents_md if size <= budgets.agents_md else size + budgets.agents_md // 10


def _size(file: File | None) -> int:
    return len(file.text) if file else 0


def _entries(file: File | None) -> int:
    return len(section.split(file.data).lines) if file else 0


def problems(base: Surface, changes: list[Change], budgets: Budgets) -> Iterator[str]:
    limit = rules_limit(base, budgets)
    for change in changes:
        is_rules = change.real == base.real(base.rules)
        size, most = _size(change.after), _grown(_size(change.before), budgets)
        if is_rules and size > limit:
            yield (
                f"{change.path} would have {size:,} characters, counting a line for each new skill, and may "
                f"have {limit:,} (budgets.agentsMd). Cut at least {size - limit:,}, or move text to a skill."
            )
        if is_rules and _entries(change.after) > max(section.MAX_LINES, _entries(change.before)):
            yield (
                f"The marked section of {change.path} would have {_entries(change.after)} lines, and may have "
                f"{section.MAX_LINES}. Revert an adoption, or move some of its lines out of it."
            )
        # Each such file has a budget of its own, as large as the rules file's.
        if base.component(change.path) in TEXTS and not is_rules and size > most:
            yield f"{change.path} would have {size:,} characters, and may have {most:,} (budgets.agentsMd)."
    for path, before, after in _skills(base, changes):
        size = len(after.description or "")
        if size > max(budgets.skill_description, len(before.description or "")):
            yield (
                f"{path}: the description has {size:,} characters, and may have "
                f"{budgets.skill_description:,} (budgets.skillDescription). Say only when to use the skill."
            )


def warnings(base: Surface, changes: list[Change], budgets: Budgets) -> Iterator[str]:
    for path, before, after in _skills(base, changes):
        if len(after.body) > max(budgets.skill_body, len(before.body)):
            yield (
                f"{path} grows to {len(after.body):,} characters, over the {budgets.skill_body:,} "
                "of budgets.skillBody."
            )


def _skills(base: Surface, changes: list[Change]) -> Iterator[tuple[str, skills.Skill, skills.Skill]]:
    for change in changes:
        if change.after and base.component(change.path) == "skill":
            before = skills.read(change.before) if change.before else skills.Skill(body="")
            yield change.path, before, skills.read(change.after)
