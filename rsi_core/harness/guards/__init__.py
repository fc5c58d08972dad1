"""The validator. It judges what a delta adds to its base: what the project already had is inherited.

Its scans of content are tripwires. The gate and the sandbox are the protection.
"""

from collections.abc import Collection

from rsi_core.harness.guards import budgets, content, frontmatter, links, memorising, paths
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Surface
from rsi_core.settings.schema import Settings


def validate(
    base: Surface, after: Surface, settings: Settings, task: str, fence: Collection[Component] = ()
) -> list[str]:
    """Return warnings for the gate, or raise Invalid with every problem found.

    Only the components in `fence` may change. Without one, those that the settings give to editors.
    """
    changes = base.changes_to(after)
    misplaced = dict(paths.problems(base, after, changes, settings.forbidden, fence or settings.editable))
    changes = [change for change in changes if change.path not in misplaced]
    refuse(
        [
            *(f"{shown(path)}: {problem}" for path, problem in misplaced.items()),
            *links.problems(base, changes, settings.forbidden),
            *frontmatter.problems(base, changes),
            *budgets.problems(base, changes, settings.budgets),
            *content.problems(base, changes),
        ]
    )
    return [*budgets.warnings(base, changes, settings.budgets), *memorising.warnings(changes, task)]
