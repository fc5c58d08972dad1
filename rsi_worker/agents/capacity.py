"""Which models must not get the calls of as many agents as there are free slots."""

from collections.abc import Iterable

from rsi_core.settings.schema import USUAL_WIDTH, Settings
from rsi_hosts import local_server
from rsi_hosts.protocol import Model
from rsi_worker.runtime.job import Job


def must_stay_narrow(job: Job, settings: Settings, models: Iterable[Model]) -> bool:
    """Whether a run that would use the free slots keeps to the usual width. If so, it gets a note that says why."""
    if job.run.fake or not job.submission.uses_free_slots(settings):
        return False
    for model in {model.name: model for model in models}.values():
        with job.lease.off_the_clock():
            reason = why_narrow(model)
        if reason:
            job.notes.append(
                f"{model.name} {reason}, so the run has {USUAL_WIDTH} steps at a time; maxParallel changes that"
            )
            return True
    return False


def why_narrow(model: Model) -> str | None:
    if model.route is None:
        return "cannot pass the gateway, which holds calls to the cap"
    if not (model.prices.input or model.prices.output):
        return "is free and may answer only one call at a time"
    try:
        is_local = local_server.runs(model.route, model.id)
    except OSError:
        return "is on a private server that does not say what it runs"
    return "runs on a local server, which may answer only one call at a time" if is_local else None
