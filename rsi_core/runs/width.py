"""How many steps a run on free slots has at once. Who gets a slot that several want is decided by the claim."""

import math
from dataclasses import dataclass

from rsi_core.settings.schema import USUAL_WIDTH

# Each result makes a plan read the steps under way, and no wider run has been measured.
WIDEST = 64
# Rollouts differ in cost, and a trial may have to wait for a slow one while later ones spend.
_MARGIN = 2


@dataclass(frozen=True)
class Conditions:
    # The steps that the cluster, the team's quota and the limits of the run's model connections allow.
    slots: int
    unspent_usd: float = math.inf
    # What a rollout is expected to cost, or None if nothing is known of that.
    rollout_usd: float | None = 0
    # The most that a provider's recent refusals allow.
    tolerated: int = WIDEST


def width(now: Conditions) -> int:
    """A run begins only as many rollouts as its cap can finish, so that its money goes to those that count first."""
    if now.rollout_usd is None:
        return USUAL_WIDTH
    affordable = now.unspent_usd / (_MARGIN * now.rollout_usd) if now.rollout_usd else math.inf
    return max(USUAL_WIDTH, int(min(now.slots, affordable, now.tolerated, WIDEST)))
