"""How large a delta may make what the model has to read."""

from collections.abc import Iterator

from rsi_core import skills
from rsi_core.settings import Budgets
from rsi_core.surface import Change, Surface


def rules_limit(base: Surface, budgets: Budgets) -> int:
    """The most characters that the rules file may have after a delta on `base`."""
    size = len(rules.text) if (rules := base.files.get(base.rules)) else 0
    return budgets.agents_md if size <= budgets.agents_md else size + budgets.agents_md // 10


def problems(base: Surface, changes: list[Change], budgets: Budgets) -> Iterator[str]:
    limit = rules_limit(base, budgets)
    for change in changes:
        is_rules = change.real == base.real(base.rules)
        if is_rules and change.after and (size := len(change.after.text)) > limit:
            yield (
                f"{change.path} would have {size:,} characters, counting a line for each new skill, and may "
                f"have {limit:,} (budgets.agentsMd). Cut at least {size - limit:,}, or move text to a skill."
            )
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
