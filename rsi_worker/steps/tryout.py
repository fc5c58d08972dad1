"""For `rsi init`: run one `setup` and one verifier as a probe would, without an agent."""

from rsi_core.errors import SetupFailed
from rsi_core.runs.kinds.diagnostics import TryoutRun
from rsi_core.runs.steps import TriedOut
from rsi_core.runs.tryouts import judge, last_words
from rsi_core.wire.views import TryoutView
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.workspace import Workspace, cannot_run


def run(job: Job) -> TriedOut:
    return TriedOut(view=_try(job))


def _try(job: Job) -> TryoutView:
    asked = job.submission.expect(TryoutRun).tryout
    if not (job.config.sandbox or asked.without_sandbox):
        return TryoutView(ending="no_sandbox", detail="the worker has no sandbox")
    try:
        workspace = Workspace(job, job.settings, job.base)
    except SetupFailed as error:
        return TryoutView(ending="setup_failed", detail=f"the setup fails: {last_words(error.output)}")
    if (verdict := workspace.run_verifier()) is None:
        return TryoutView(ending="passed", detail="the setup succeeds")
    if cannot_run(verdict):
        return TryoutView(ending="unusable", detail=f"it cannot run: {last_words(verdict.output)}")
    return judge(verdict, asked.submodules)
