"""How much output a call may have, given the dollars that are left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Ask:
    """The worst case of a call's input, and the output limits that it could work with."""

    input_tokens: int
    input_usd: float
    usd_per_output: float
    wanted: int
    # Few replies are longer than `ample`, and below `least` a call is pointless or invalid.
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
class Room:
    """What is left under one cap."""

    # The setting that the cap comes from, and a phrase that names it to a user.
    code: str
    name: str
    unspent: float
    # Held by calls in flight, which will give most of it back.
    reserved: float
    # How many steps may want some of it at once.
    sharers: int = 1


@dataclass(frozen=True)
class Allowance:
    # None if the call must wait for others to settle, and 0 if it can never fit.
    limit: int | None
    # The cap that decided it.
    tightest: Room


def allow(ask: Ask, rooms: Sequence[Room]) -> Allowance:
    tightest = min(rooms, key=lambda room: room.unspent)
    ever = ask.within(tightest.unspent)
    fullest = min(rooms, key=lambda room: room.unspent - room.reserved)
    now = ask.within(fullest.unspent - fullest.reserved)
    if ever < ask.least:
        return Allowance(0, tightest)
    # A reply that is cut ends the run, so a call rather waits than makes do with little.
    if now < min(ask.ample, ever):
        return Allowance(None, tightest)
    # Taking all that is left would make the other steps wait in turn.
    crowded = min(rooms, key=lambda room: room.unspent / room.sharers)
    share = max(ask.within(crowded.unspent / crowded.sharers), ask.ample)
    return Allowance(share, crowded) if share < now else Allowance(now, fullest)
