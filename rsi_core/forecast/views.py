"""A forecast as the API answers it."""

from typing import Literal

from typing_extensions import TypedDict

# The name of the step that makes a forecast, and the code of a run that stopped to ask about it.
FORECAST = "forecast"
TYPICAL_TURNS = 25
# The kinds of work that call a model. A trial's rollout is a probe, and a rewrite is a task's new prompt.
# Only in a trial of two models are the baseline's rollouts a kind of their own.
Work = Literal["probe", "baseline", "editor", "rewrite"]
# Where a sample comes from: this run, the project's earlier runs on the same model or on other models,
# its recorded sessions, or the figures in `records.TYPICAL`.
Basis = Literal["this_run", "earlier_runs", "other_models", "sessions", "typical"]


class Shortfall(TypedDict):
    """A cap that cannot cover the forecast."""

    cap: Literal["maxUsd", "maxRunMinutes"]
    value: float
    source: str
    # A cap that covers it with a margin.
    enough: float


class Unit(TypedDict):
    """The steps of one kind of work, and what each of them is expected to take."""

    work: Work
    model: str
    steps: int
    usd: float
    seconds: float
    # Where the two figures come from, and how many steps or sessions were measured there.
    basis: Basis
    measured: int


class Forecast(TypedDict):
    models: list[str]
    # Both are for the whole run, with what it has used so far. Free models cost 0.
    usd: float
    minutes: float
    # The part of `usd` that a subscription covers.
    notional_usd: float
    # The sum of all steps' minutes, and how many steps the cluster can run at once for the team.
    step_minutes: float
    slots: int
    # Whether the run may end sooner, as a trial does at its verdict.
    at_most: bool
    # In the order in which the run needs them.
    units: list[Unit]
    shortfalls: list[Shortfall]


class Group(TypedDict):
    """The runs of a batch that have the same settings, and the forecast for each of them."""

    runs: int
    each: Forecast


class BatchForecast(TypedDict):
    models: list[str]
    usd: float
    minutes: float
    notional_usd: float
    groups: list[Group]
    # The shortfalls of the batch's own cap. Those of the runs' caps are in `groups`.
    shortfalls: list[Shortfall]
