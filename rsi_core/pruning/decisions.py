"""What becomes of each part: before the screening, and once it has measured the rest."""

from collections.abc import Mapping

from rsi_core.errors import UsageError
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Surface
from rsi_core.pruning import protection
from rsi_core.pruning.protection import Protection
from rsi_core.pruning.records import PartRecord
from rsi_core.pruning.screening import Effect
from rsi_core.pruning.views import Decision
from rsi_core.settings.schema import Settings
from rsi_core.text import count, one_line

_EXAMPLES = 3


def before(host: Predictor, surface: Surface, settings: Settings) -> list[PartRecord]:
    """Every part, with no decision for those that are to be screened. Raises if there are none."""
    assessed = protection.assess(host, surface, settings)
    if not assessed:
        raise UsageError(
            f"The harness has no rule, skill or subagent that {surface.host} loads, so there is nothing to prune.",
            terminal="If it is meant for another agent, name that with --host.",
        )
    if all(assessed.values()):
        why = [f"{part.path}:{part.line}: {found.phrase}" for part, found in assessed.items() if found]
        raise UsageError(
            f"None of the harness's {count(len(assessed), 'part')} may be cut "
            f"({one_line('; '.join(why[:_EXAMPLES]), 400)}{'; …' if why[_EXAMPLES:] else ''}).",
            terminal="To test a cut of your own, make it and run `rsi trial --against HEAD --require no-worse`.",
        )
    return [
        PartRecord(part=part, decision="protected", reason=f"not tested: {found.phrase}")
        if found
        else PartRecord(part=part)
        for part, found in assessed.items()
    ]


def after(record: PartRecord, effects: Mapping[Part, Effect], unseen: Protection | None) -> PartRecord:
    """`effects` is empty if the suite shows nothing. `unseen` says why the suite could not notice this part."""
    if record.decision:
        return record
    if (found := effects.get(record.part)) is None:
        return PartRecord(part=record.part, decision="not_tested", reason="almost no rollout passed")
    decision, reason = _decide(found, unseen)
    if decision == "not_tested":
        return PartRecord(part=record.part, decision=decision, reason=reason)
    return PartRecord(
        part=record.part, decision=decision, reason=reason, effect=found.effect, interval=found.interval
    )


def _decide(found: Effect, unseen: Protection | None) -> tuple[Decision, str]:
    if found.needed and found.interval[0] > 0:
        return "kept", "fewer rollouts passed without it"
    if found.saves:
        return "kept", "rollouts cost more without it"
    if unseen:
        return "not_tested", unseen.phrase
    if found.needed:
        return "kept", "it may help, and more rollouts would tell"
    return "cut", "more rollouts passed without it" if found.interval[1] < 0 else "no gain was seen from it"
