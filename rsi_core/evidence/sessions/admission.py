"""Which drafts become candidates, and which of those auto mode must leave to a person."""

from collections.abc import Collection, Iterable

from rsi_core.evidence.sessions import remedies
from rsi_core.evidence.sessions.records import Draft, Trouble
from rsi_core.harness import delta, guards
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import Change, Surface
from rsi_core.settings.schema import Settings

_NEED_A_PERSON: dict[Component | None, str] = {
    "nested": "it changes the rules of one folder",
    "import": "it changes a file that the rules import",
    "script": "it holds a script",
    "subagent": "it is a subagent",
    "middleware": "it is middleware",
}


def allowed_components(component: Component) -> set[Component]:
    """A candidate may change its own component, the rules file that points to it, and a script's skill."""
    return {component, "rules", "skill"} if component == "script" else {component, "rules"}


def changes(draft: Draft, surface: Surface, settings: Settings) -> list[Change]:
    """Raises Invalid for a draft that the guards refuse."""
    after = delta.apply(surface, draft.edits)
    guards.validate(surface, after, settings, "", allowed_components(draft.component))
    return surface.changes_to(after)


def why_held(draft: Draft, aimed_at: Collection[str], quotes_a_correction: bool = False) -> str | None:
    """`aimed_at` are the keys of the friction that the project's adoptions aimed at, reverted ones too."""
    if draft.aim is None:
        return "no session's evidence backs it"
    if draft.aim.kind == "correction" or quotes_a_correction:
        return "it comes from a correction"
    if draft.aim.key in aimed_at:
        return "an earlier adoption aimed at the same friction"
    if any(isinstance(edit, delta.Delete) for edit in draft.edits):
        return "it deletes a file"
    if draft.component == "rules" and not all(isinstance(edit, delta.Entry) for edit in draft.edits):
        return "it does more to the rules than add lines to their marked section"
    return _NEED_A_PERSON.get(draft.component)


def why_unproven(draft: Draft, troubles: Iterable[Trouble]) -> str | None:
    """If no session shows a remedy for the friction, a model's proposal for it is only a guess."""
    guessed = any(trouble.aim == draft.aim and remedies.is_lacking(trouble) for trouble in troubles)
    return "the sessions show no remedy for its friction" if guessed else None
