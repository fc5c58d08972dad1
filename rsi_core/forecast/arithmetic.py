"""From a run's stages and the rates of their work to dollars and minutes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from rsi_core.forecast.records import TYPICAL, Effort, Rate, Stage
from rsi_core.forecast.views import BatchForecast, Forecast, Group, Shortfall, Unit, Work
from rsi_core.limits import MAX_CAP
from rsi_core.metering.prices import Prices
from rsi_core.runs.width import WIDEST
from rsi_core.settings.schema import USUAL_WIDTH, Layer, Resolved, Settings
from rsi_core.trajectory import Usage
from rsi_core.trials.schedule import most_ahead
from rsi_core.wire.views import UNFINISHED

# A proposed cap needs a margin: probes of one task differ widely, and each call first reserves its worst case.
_MARGIN = 1.5
# The default time on a suite fits a loop and then its rollouts, two at a time. It allows for at least so many.
_FEWEST_ROLLOUTS = 100


@dataclass(frozen=True)
class StartedStep:
    """A step of this run that has finished or is running, and what it has used."""

    work: Work
    finished: bool
    usd: float
    seconds: float


@dataclass(frozen=True)
class Consumed:
    # The run's totals, which include steps that errored or were stopped.
    usd: float = 0
    notional_usd: float = 0
    seconds: float = 0
    steps: Sequence[StartedStep] = ()


NOTHING_CONSUMED = Consumed()


def forecast(
    stages: Sequence[Stage],
    rates: Mapping[Work, Rate],
    resolved: Resolved,
    slots: int,
    so_far: Consumed,
    *,
    on_free_slots: bool = False,
) -> Forecast:
    """What the run has used, plus the steps that are left, each at the mean of its kind."""
    works = dict.fromkeys(stage.work for stage in stages)
    units = {work: _unit(work, rates[work], stages, so_far) for work in works}
    finished = Counter(step.work for step in so_far.steps if step.finished)
    width = min(WIDEST if on_free_slots else resolved.settings.fixed_width, slots)
    usd_left, seconds_left = dict.fromkeys(works, 0.0), 0.0
    for stage in stages:
        done = min(stage.steps, finished[stage.work])
        finished[stage.work] -= done
        usd_left[stage.work] += (stage.steps - done) * units[stage.work]["usd"]
        seconds_left += _waves(stage, done, width, on_free_slots) * units[stage.work]["seconds"]

    # What the running steps have used is in the run's totals already.
    running = [step for step in so_far.steps if not step.finished]
    for step in running:
        usd_left[step.work] = max(0, usd_left[step.work] - min(step.usd, units[step.work]["usd"]))
    under_way = max((min(step.seconds, units[step.work]["seconds"]) for step in running), default=0)

    usd = so_far.usd + sum(usd_left.values())
    notional = so_far.notional_usd + sum(left for work, left in usd_left.items() if rates[work].notional)
    minutes = (so_far.seconds + max(0, seconds_left - under_way)) / 60
    return Forecast(
        models=list(dict.fromkeys(unit["model"] for unit in units.values())),
        usd=round(usd, 6),
        minutes=round(minutes, 2),
        notional_usd=round(notional, 6),
        step_minutes=round(sum(unit["steps"] * unit["seconds"] for unit in units.values()) / 60, 2),
        slots=slots,
        at_most=any(stage.at_most for stage in stages),
        units=list(units.values()),
        shortfalls=shortfalls(usd, notional, minutes, resolved),
    )


def _waves(stage: Stage, done: int, width: int, on_free_slots: bool) -> int:
    waves = 0
    while done < stage.steps:
        done += min(width, 2 * most_ahead(done // 2)) if stage.in_pairs and on_free_slots else width
        waves += 1
    return waves


def shortfalls(usd: float, notional_usd: float, minutes: float, resolved: Resolved) -> list[Shortfall]:
    """Notional dollars count only under a cap that someone has set."""
    settings, sources, found = resolved.settings, resolved.sources, []
    if (usd if "maxUsd" in sources else usd - notional_usd) > settings.max_usd:
        source = sources.get("maxUsd", "default")
        found.append(Shortfall(cap="maxUsd", value=settings.max_usd, source=source, enough=enough(usd)))
    if minutes > (cap := settings.max_run_minutes):
        source = sources.get("maxRunMinutes", "default")
        found.append(Shortfall(cap="maxRunMinutes", value=cap, source=source, enough=enough(minutes)))
    return found


def enough(amount: float) -> float:
    """A cap for that many dollars or minutes: with a margin, and rounded up to a figure that is easy to type."""
    wanted = amount * _MARGIN
    step = 0.1 if wanted < 1 else 1 if wanted < 20 else 10
    return min(round(math.ceil(wanted / step) * step, 1), MAX_CAP)


def time_for(rollouts: int) -> Layer:
    each = TYPICAL["probe"].effort.seconds / 60 / USUAL_WIDTH
    minutes = Settings().max_run_minutes + max(rollouts, _FEWEST_ROLLOUTS) * each
    return Layer(source="the default for suites", values={"maxRunMinutes": minutes})


def price(effort: Effort, prices: Prices) -> float:
    """Price tiers depend on the size of a single call, so this prices the mean call and multiplies."""
    calls = max(1, effort.calls)
    # A provider with no price for writing its cache bills those tokens as other input.
    written = effort.cache_write if prices.cache_write else 0
    tokens = (effort.input + effort.cache_write - written, effort.output, effort.cache_read, written)
    fresh, output, read, write = (round(total / calls) for total in tokens)
    return calls * prices.usd(Usage(input=fresh, output=output, cache_read=read, cache_write=write))


def of_batch(groups: Sequence[Group], max_usd: float | None) -> BatchForecast:
    """A batch's runs share the cluster's slots, and its cap counts notional dollars too."""
    usd = sum(group["runs"] * group["each"]["usd"] for group in groups)
    sharing_slots = sum(
        group["runs"] * group["each"]["step_minutes"] / group["each"]["slots"] for group in groups
    )
    short = []
    if max_usd and usd > max_usd:
        short.append(Shortfall(cap="maxUsd", value=max_usd, source="--max-usd", enough=enough(usd)))
    return BatchForecast(
        models=list(dict.fromkeys(model for group in groups for model in group["each"]["models"])),
        usd=round(usd, 6),
        minutes=round(max(sharing_slots, *(group["each"]["minutes"] for group in groups)), 2),
        notional_usd=round(sum(group["runs"] * group["each"]["notional_usd"] for group in groups), 6),
        groups=list(groups),
        shortfalls=short,
    )


def batch_usd(tally: Mapping[str, tuple[int, float]]) -> float | None:
    """What a live batch will cost if its other runs cost as much as the finished ones.

    `tally` has the number of runs and their dollars for each outcome, or for each state until they end.
    """
    live = [tally[standing] for standing in tally.keys() & {"queued", "running"}]
    finished = [tally[standing] for standing in tally.keys() - {"queued", "running", "skipped", *UNFINISHED}]
    if not (live and any(usd for _, usd in finished)):
        return None
    each = sum(usd for _, usd in finished) / sum(runs for runs, _ in finished)
    to_come = max(0, sum(runs * each - usd for runs, usd in live))
    return round(sum(usd for _, usd in tally.values()) + to_come, 6)


def _unit(work: Work, rate: Rate, stages: Sequence[Stage], so_far: Consumed) -> Unit:
    unit = Unit(
        work=work,
        model=rate.model,
        steps=sum(stage.steps for stage in stages if stage.work == work),
        usd=round(price(rate.sample.effort, rate.prices), 6),
        seconds=round(rate.sample.effort.seconds, 1),
        basis=rate.sample.basis,
        measured=rate.sample.size,
    )
    if own := [step for step in so_far.steps if step.work == work and step.finished]:
        unit["usd"] = round(fmean(step.usd for step in own), 6)
        unit["seconds"] = round(fmean(step.seconds for step in own), 1)
        unit["basis"], unit["measured"] = "this_run", len(own)
    return unit
