"""The body of each kind of step. It turns a job into a result, or raises."""

from collections.abc import Callable

from rsi_core.runs.steps import Result
from rsi_worker.runtime.job import Job
from rsi_worker.steps import (
    adopt,
    check,
    cross_check,
    edit,
    forecast,
    load,
    probe,
    reflect,
    review,
    select,
    snapshot,
    suggest,
    track,
    trial,
    tryout,
    vet,
)

BY_KIND: dict[str, Callable[[Job], Result]] = {
    "forecast": forecast.run,
    "snapshot": snapshot.run,
    "probe": probe.run,
    "propose": edit.propose,
    "compose": edit.compose,
    "select": select.run,
    "reflect": reflect.run,
    "suggest": suggest.suggest,
    "diagnose": suggest.diagnose,
    "vet": vet.vet,
    "rewrite": vet.rewrite,
    "arrange": trial.arrange,
    "rollout": trial.rollout,
    "review": review.run,
    "load": load.run,
    "crosscheck": cross_check.run,
    "adopt": adopt.run,
    "track": track.run,
    "check": check.run,
    "tryout": tryout.run,
}
