"""Choosing the host of a repository that a run names by URL, once its commit has been fetched."""

from collections.abc import Collection

from rsi_api.ledger.runs import hosts
from rsi_core.harness.layout import HostName
from rsi_core.settings.schema import resolve
from rsi_hosts import choice
from rsi_hosts.own_files import OwnFiles
from rsi_worker.runtime.job import Job


def of_remote(job: Job, files: OwnFiles) -> HostName:
    """The repository's settings override the user's, unless it is a stranger's."""
    users = resolve(job.submission.layers)
    preferred = choice.named_in({"host": users.settings.host}, users.sources.get("host", ""))
    if host := (preferred if job.stranger else None) or choice.stated(files) or preferred:
        return host
    found = choice.unasked(choice.infer(files, _Evidence(job)))
    job.notes.append(found.explained)
    return found.host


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
