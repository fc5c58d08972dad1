"""Find the models, prices and expected effort of a run's work, before any of it is paid for."""

from rsi_api.ledger.access import teams
from rsi_api.ledger.money import connections
from rsi_api.ledger.runs import forecasts
from rsi_core.forecast.records import TYPICAL, Rate
from rsi_core.forecast.views import FORECAST, Work
from rsi_core.runs.steps import Rated
from rsi_hosts.protocol import Login, Model
from rsi_worker.agents import capacity, hosts
from rsi_worker.runtime.job import Job


def run(job: Job) -> Rated:
    works = dict.fromkeys(stage.work for stage in job.submission.stages(job.settings))
    with job.lease.off_the_clock():
        models = {work: _model(job, work) for work in works}
        rates = {work: _rate(job, work, model) for work, model in models.items()}
    called = connections.of_models(*(model.name for model in models.values()))
    slots = job.ledger(forecasts.slots_for_calls, job.run, called if job.run.uses_free_slots else [])
    return Rated(
        rates=rates, slots=slots, narrow=capacity.must_stay_narrow(job, job.settings, models.values())
    )


def _model(job: Job, work: Work) -> Model:
    solver, editor = job.settings.solver_model, job.settings.editor_model
    if "snapshot" in job.results:
        solver, editor = job.pinned.solver, job.pinned.editor
    solvers = {"probe": solver, "baseline": job.submission.baseline_model}
    model = hosts.login(job).model(solvers.get(work, editor))
    teams.require_model(job.claim.team, model.name)
    return model


def _rate(job: Job, work: Work, model: Model) -> Rate:
    request = job.submission.forecast
    work = "probe" if work == "baseline" else work
    sample = (
        job.ledger(forecasts.earlier, job.run, work, model.name)
        or (request.sessions if request and work == "probe" else None)
        or TYPICAL[work]
    )
    return Rate(model=model.name, prices=model.prices, notional=model.subscription, sample=sample)


def as_forecast(job: Job, login: Login, work: Work, wanted: str | None) -> Model:
    """The model for that work. If this worker's default is not the one that the forecast named, that one wins."""
    model, rated = login.model(wanted), job.results.get(FORECAST)
    named = rated.rates[work].model if isinstance(rated, Rated) else model.name
    return model if named == model.name else login.model(named)
