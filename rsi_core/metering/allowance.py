"""How much output a call may have, given the dollars that are left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class CallBounds:
    """The worst case of a call's input, and the output limits that it could work with."""

    input_tokens: int
    input_usd: float
    usd_per_output: float
    wanted: int
    # Few replies need more tokens than `ample`. A limit below `least` makes a call useless or invalid.
    ample: int
    least: int

    def usd(self, limit: int) -> float:
        return self.input_usd + limit * self.usd_per_output

    def within(self, usd: float) -> int:
        if usd < self.input_usd:
            return 0
        if usd >= self.usd(self.wanted):
            return self.wanted
        limit = math.floor((usd - self.input_usd) / self.usd_per_output)
        # The division can round up to a whole number.
        return limit if self.usd(limit) <= usd else limit - 1


@dataclass(frozen=True)
class CapBalance:
    """What is left under one cap."""

    # The setting that the cap comes from, and a phrase that names it to a user.
    code: str
    name: str
    unspent: float
    # Reserved by calls in flight, which will release most of it.
    reserved: float
    # How many running steps share the cap.
    sharers: int = 1


@dataclass(frozen=True)
class Allowance:
    # None if the call must wait for others to settle, and 0 if it can never fit.
    limit: int | None
    # The cap that decided it.
    tightest: CapBalance


def as_if_shared_by(sharers: int, bounds: CallBounds, caps: Sequence[CapBalance]) -> CallBounds:
    """Bounds with which a call waits for the limit that it would get among so many steps, however many there are."""
    share = bounds.within(min(cap.unspent for cap in caps) / sharers)
    return replace(bounds, ample=max(bounds.ample, share))


def allow(bounds: CallBounds, caps: Sequence[CapBalance]) -> Allowance:
    tightest = min(caps, key=lambda cap: cap.unspent)
    limit_later = bounds.within(tightest.unspent)
    tightest_now = min(caps, key=lambda cap: cap.unspent - cap.reserved)
    limit_now = bounds.within(tightest_now.unspent - tightest_now.reserved)
    if limit_later < bounds.least:
        return Allowance(0, tightest)
    # A truncated reply ends the run, so the call waits for a larger limit instead of taking a small one.
    if limit_now < min(bounds.ample, limit_later):
        return Allowance(None, tightest)
    # The call takes only its share, so that the other steps need not wait for it.
    most_shared = min(caps, key=lambda cap: cap.unspent / cap.sharers)
    share = max(bounds.within(most_shared.unspent / most_shared.sharers), bounds.ample)
    return Allowance(share, most_shared) if share < limit_now else Allowance(limit_now, tightest_now)
