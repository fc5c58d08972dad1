"""The validator. It checks only what a delta adds, and accepts whatever the project already had.

Its scans of content catch only obvious cases. The real protection is the gate and the sandbox.
"""

from collections.abc import Collection

from rsi_core.harness.guards import budgets, content, frontmatter, frozen, links, memorising, mentions, paths
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Surface
from rsi_core.settings.schema import Settings


def validate(
    base: Surface, after: Surface, settings: Settings, task: str, allowed: Collection[Component] = ()
) -> list[str]:
    """Return warnings for the gate, or raise Invalid with every problem found.

    Only the `allowed` components may change. By default, those are the ones that the settings let editors change.
    Hooks and the host's settings never may.
    """
    changes = base.changes_to(after)
    misplaced = dict(paths.problems(base, after, changes, settings.forbidden, allowed or settings.editable))
    misplaced |= dict(frozen.problems(base, changes))
    changes = [change for change in changes if change.path not in misplaced]
    refuse(
        [
            *(f"{shown(path)}: {problem}" for path, problem in misplaced.items()),
            *links.problems(base, changes, settings.forbidden),
            *frontmatter.problems(base, changes),
            *mentions.problems(base, after),
            *budgets.problems(base, changes, settings.budgets),
            *content.problems(base, changes),
        ]
    )
    return [*budgets.warnings(base, changes, settings.budgets), *memorising.warnings(changes, task)]
