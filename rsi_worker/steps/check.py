"""For `rsi doctor`: try the host, the models and the verifier just as a run would, and report on each."""

from collections.abc import Callable
from functools import partial

from rsi_api.ledger.access import teams
from rsi_core import isolation
from rsi_core.errors import RsiError
from rsi_core.runs.kinds.diagnostics import CheckRun
from rsi_core.runs.steps import Checked
from rsi_core.runs.tryouts import judge
from rsi_core.text import dollars, one_line
from rsi_core.wire.views import Check
from rsi_hosts.protocol import Invocation
from rsi_worker.agents import agent, hosts
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces.workspace import Workspace


def run(job: Job) -> Checked:
    settings = job.settings
    host = job.run.host
    checks = [_try(job, host, lambda: Check(name=host, status="ok", detail=hosts.login(job).version()))]
    if checks[0]["status"] == "ok":
        for wanted in dict.fromkeys([settings.solver_model, settings.editor_model]):
            checks.append(_try(job, "model", partial(_model, job, wanted, f"model{len(checks)}")))
    return Checked(checks=[*checks, _sandbox(job), _try(job, "verifier", lambda: _verifier(job))])


def _try(job: Job, name: str, check: Callable[[], Check]) -> Check:
    try:
        return check()
    except RsiError as error:
        return Check(name=name, status="failed", detail=job.masked(str(error)))


def _model(job: Job, wanted: str | None, label: str) -> Check:
    model = hosts.login(job).model(wanted)
    if not job.run.fake:
        teams.require_model(job.claim.team, model.name)
    detail = f"{model.name} has a key or a login, and was not called"
    if job.submission.expect(CheckRun).call_model:
        invocation = Invocation(
            model.name, "Reply with the word OK.", [], "This is a test of the connection."
        )
        session = agent.run(job, Box(job, label), invocation, save_as=f"{label}.events")
        detail = f"{model.name} answered one short call, for {dollars(session.trajectory.usd)}"
    if model.route or job.run.fake:
        return Check(name="model", status="ok", detail=detail)
    return Check(
        name="model", status="warning", detail=f"{detail}. It cannot pass the gateway, so its cap is soft."
    )


def _sandbox(job: Job) -> Check:
    if job.config.sandbox:
        return Check(name="sandbox", status="ok", detail=f"probes run in bubblewrap ({job.config.bwrap})")
    fix = "On Linux, install bubblewrap, allow user namespaces, unset RSI_SANDBOX and restart the cluster."
    return Check(name="sandbox", status="warning", detail=f"{isolation.WITHOUT}. {fix}")


def _verifier(job: Job) -> Check:
    workspace = Workspace(job, job.settings, job.base)
    scripts = one_line(", ".join(workspace.judging_scripts()), 200)
    verdict = workspace.try_verifier()
    if verdict:
        job.save_text("check.verifier", verdict.output)
    if verdict is None:
        detail = "None is set, so nothing checks the agent's work. `rsi init` proposes one."
    elif (judged := judge(verdict))["ending"] in ("unusable", "killed"):
        detail = f'`{verdict.command}` was run in a fresh copy, and {judged["detail"]}. Change "verifier" or "setup".'
    elif verdict.passed:
        kept = f". Besides the tests, agents cannot change {scripts}" if scripts else ""
        return Check(name="verifier", status="ok", detail=f"`{verdict.command}` passes in a fresh copy{kept}")
    else:
        detail = (
            f"`{verdict.command}` runs, and fails in a fresh copy. That is fine if your task is to fix it; "
            f'otherwise "setup" may have to install something. It ends: {one_line(verdict.output[-300:], 300)}'
        )
    if verdict:
        detail += f" `rsi show {job.run.number} check.verifier` prints its log."
        if names := ", ".join(job.shell.withheld(verdict.output)):
            detail += f' It names {names}, which probes do not get from your shell. "verifier" can set them.'
    return Check(name="verifier", status="warning", detail=detail)
