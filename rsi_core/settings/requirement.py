"""What a trial can be required to show. It is apart from the schema, which is slow to import."""

from typing import Literal, Protocol

Requirement = Literal["better", "cheaper", "no-worse"]
# A trial that aims at one of these does not stop at a later one.
AIMS: tuple[Requirement, ...] = ("cheaper", "better", "no-worse")


class Rules(Protocol):
    """A project's or a team's."""

    @property
    def require_better(self) -> bool: ...

    @property
    def require_trial(self) -> Requirement | None: ...


def required_by(rules: Rules) -> list[Requirement]:
    return [
        each for each in AIMS if each == rules.require_trial or (each == "better" and rules.require_better)
    ]


def aim_for(*required: Requirement | None) -> Requirement | None:
    """What one trial aims at, if it must show all of these."""
    return next((each for each in AIMS if each in required), None)
