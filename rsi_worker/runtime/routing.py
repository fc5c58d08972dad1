"""Handing a step to another worker, if this one lacks the host or a model connection that the run needs."""

from rsi_api.ledger.money import connections
from rsi_api.ledger.runs import attempts
from rsi_core.harness.layout import HostName
from rsi_core.settings.schema import Settings
from rsi_worker.agents import hosts
from rsi_worker.runtime.job import Job


def require_able(job: Job, host: HostName, settings: Settings) -> None:
    if job.run.fake:
        return
    needed = connections.of_models(settings.solver_model, settings.editor_model)
    own = job.config.own_connections
    able = host in hosts.installed(job.config) and (own is None or set(needed) <= set(own))
    job.ledger(attempts.route, job.claim.attempt_id, host, needed, able)
    if not able:
        raise attempts.LeaseLost
