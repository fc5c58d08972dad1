"""For `rsi init`: run one `setup` and one verifier as a probe would, without an agent."""

from rsi_core.errors import SetupFailed
from rsi_core.runs.kinds.diagnostics import TryoutRun
from rsi_core.runs.steps import TriedOut
from rsi_core.runs.tryouts import setup_failed
from rsi_core.wire.views import TryoutView
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.workspace import Workspace


def run(job: Job) -> TriedOut:
    return TriedOut(view=_try(job))


def _try(job: Job) -> TryoutView:
    asked = job.submission.expect(TryoutRun).tryout
    if not (job.config.sandbox or asked.without_sandbox):
        return TryoutView(ending="no_sandbox", detail="the worker has no sandbox")
    try:
        workspace = Workspace(job, job.settings, job.base)
    except SetupFailed as error:
        return setup_failed(error.output)
    return workspace.try_out(asked.submodules)
