"""How pauses and drains are put into words, for the dashboard and the command line alike."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from rsi_core.text import count

if TYPE_CHECKING:
    from rsi_core.wire.administration import HoldGroup, Remaining

# What a drain that names no queue closes. The runs that it has accepted may still be adopted.
DRAINED_TOGETHER = ("probe", "edit")
NARROWINGS = ("team", "user", "batch")


def work(queues: Collection[str], scope: Mapping[str, object]) -> str:
    """Such as "the probe queue for the team shop". No queue stands for all."""
    whose = ", ".join(f"the {name} {scope[name]}" for name in NARROWINGS if scope[name] is not None)
    if not queues:
        return whose or "all queues"
    named = f"the {' and '.join(queues)} queue{'s' if len(queues) > 1 else ''}"
    return f"{named} for {whose}" if whose else named


def is_whole(hold: "HoldGroup") -> bool:
    """Whether the hold has every queue that it would have if no queue had been named."""
    queues = hold["queues"].keys()
    return queues >= {*DRAINED_TOGETHER} and (hold["mode"] == "draining" or "adopt" in queues)


def subject(hold: "HoldGroup") -> str:
    return work(() if is_whole(hold) else hold["queues"], hold)


def ids(holds: Iterable["HoldGroup"], queue: str | None = None) -> str:
    """The holds as a form names them."""
    return " ".join(key for hold in holds for each, key in hold["queues"].items() if queue in (None, each))


def name(hold: "HoldGroup") -> str:
    return f"the {'pause' if hold['mode'] == 'paused' else 'drain'} of {subject(hold)}"


def state(hold: "HoldGroup") -> str:
    return "drained" if hold["remaining"] and not left(hold["remaining"]) else hold["mode"]


def effect(hold: "HoldGroup", others: Iterable["HoldGroup"]) -> str:
    """What the hold does now, and which of the `others` would go on doing so without it."""
    if hold["mode"] == "paused":
        said = ["Nothing new starts."]
    elif "adopt" not in hold["queues"]:
        said = ["New runs are refused."]
    else:
        said = [f"New {'runs and ' if len(hold['queues']) > 1 else ''}adoptions are refused."]
    if hold["killed_steps"] or hold["aborted_runs"]:
        aborted = f" and aborted {count(hold['aborted_runs'], 'run')}" if hold["aborted_runs"] else ""
        said.append(f"The stop killed {count(hold['killed_steps'], 'step')}{aborted}.")
    for other in others:
        alike = (
            other is not hold and other["mode"] == hold["mode"] and other["queues"].keys() & hold["queues"]
        )
        if alike and covers(other, hold):
            said.append(f"After a resume, {name(other)} would still apply.")
    return " ".join(said)


def covers(hold: Mapping[str, object], scope: Mapping[str, object]) -> bool:
    """Whether the hold is for everyone whom the scope is for."""
    return all(hold[name] in (None, scope[name]) for name in NARROWINGS)


def left(remaining: "Remaining") -> str | None:
    """What a drain still waits for, and why, if that work does not move. None once it is drained."""
    runs, running, depth = remaining["live_runs"], remaining["running"], remaining["depth"]
    if not (runs or running or depth):
        return None
    why = f" Some work is {remaining['waiting']}." if remaining["waiting"] else ""
    return f"{count(runs, 'run')}, {count(running, 'step')} running, {depth:,} waiting.{why}"


def progress(remaining: "Remaining") -> str:
    return f"Not empty yet: {rest}" if (rest := left(remaining)) else "Drained."


def replaced_by_drain(pause: "HoldGroup") -> str:
    return (
        f"The drain lifts {name(pause)}, which {' and '.join(pause['by'])} placed. "
        "Unless another pause holds that work, it starts again and spends money."
    )
