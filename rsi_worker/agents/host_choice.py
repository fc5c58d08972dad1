"""Choosing the host of a repository that a run names by URL, once its commit has been fetched."""

from collections.abc import Collection
from functools import partial

from rsi_api.ledger.runs import hosts
from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.harness.layout import HostName
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import resolve
from rsi_hosts import choice
from rsi_hosts.own_files import OwnFiles
from rsi_worker.agents import hosts as agent_hosts
from rsi_worker.runtime.job import Job


def of_remote(job: Job, files: OwnFiles) -> HostName:
    """The repository's settings override the user's, unless it is a stranger's."""
    users = resolve(job.submission.layers)
    preferred = choice.named_in({"host": users.settings.host}, users.sources.get("host", ""))
    if host := (preferred if job.stranger else None) or choice.stated(files) or preferred:
        return host
    found = choice.infer(files, _Evidence(job))
    found = choice.unasked(choice.workable(found, partial(_has_model, job)))
    job.notes.append(found.explained)
    return found.host


def _has_model(job: Job, host: HostName) -> bool | None:
    if job.run.fake or not job.run.traits.needs_model or host not in agent_hosts.installed(job.config):
        return None
    # The repository's own choice of a model is read only once its host is known.
    job.choice = ModelChoice()
    try:
        with job.lease.off_the_clock():
            agent_hosts.login(job, host).model(job.settings.solver_model)
    except (SettingsError, MissingProgram):
        return False
    return True


class _Evidence(choice.Evidence):
    def __init__(self, job: Job) -> None:
        self._job = job

    def first_run(self) -> HostName | None:
        return self._job.ledger(hosts.of_first_run, self._job.run.project_id)

    def installed(self) -> Collection[HostName]:
        return choice.on_path(self._job.shell.variables) if self._job.config.local else []

    def served(self) -> Collection[HostName]:
        return [] if self._job.config.local else self._job.ledger(hosts.served)

    def configured(self) -> Collection[HostName]:
        return {layer.host for layer in self._job.submission.layers if layer.host}
