"""Run the agent on the task with one surface, verify its work, and digest what happened."""

from collections.abc import Callable

from rsi_core.evidence import causes, friction
from rsi_core.evidence.causes import Cause
from rsi_core.evidence.digest import Untouched, Verification, digest, rework
from rsi_core.runs.steps import Probed, ProbeStep
from rsi_core.trajectory import Trajectory
from rsi_hosts.protocol import Invocation
from rsi_worker.agents import agent
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.workspace import Workspace


def run(job: Job) -> Probed:
    workspace = Workspace(job, job.settings, job.base, job.surface(job.step.surface))
    return examine(job, workspace, job.submission.task, _untouched(job))


def _untouched(job: Job) -> Untouched | None:
    if (passed := job.pinned.verifier_passed) is None:
        return None
    return Untouched(passed=passed, output="" if passed else job.read("untouched.verifier").decode())


def examine(
    job: Job,
    workspace: Workspace,
    task: str,
    untouched: Untouched | None = None,
    observe: Callable[[Trajectory, list[str]], None] | None = None,
) -> Probed:
    """`observe` is shown what the agent did, and the paths that it changed."""
    label, settings, model = job.step.label, job.settings, job.pinned.solver_of(job.step)
    # The fixed first line keeps a task that begins with a slash from being taken for a command.
    invocation = Invocation(model, f"Task:\n{task}", settings.tools)
    workspace.begin()
    session = agent.run(job, workspace.box, invocation, save_as=f"{label}.events")
    work = workspace.work()
    verification = workspace.verify()
    if verification and not (verification.passed or job.pinned.can_blame_agent):
        job.save_text(f"{label}.verifier", verification.verdict.output)
        verification = None

    trajectory = job.events.parse(workspace.tidy(session.events).encode())
    trajectory.usd = session.trajectory.usd
    if observe:
        observe(trajectory, [file.path for file in work.files])
    summary = digest(
        trajectory,
        model=model,
        seconds=session.seconds,
        ended=session.killed,
        verification=verification,
        untouched=untouched,
        changed=work.files,
        budget=settings.budgets.digest,
    )
    job.save(f"{label}.digest", summary.model_dump_json().encode())
    job.save_text(f"{label}.work", work.diff)
    if verification:
        job.save_text(f"{label}.verifier", verification.verdict.output)
    if isinstance(job.step, ProbeStep) and (cut := summary.fit(label, settings.budgets.digest)[1]):
        job.notes.append(f"the digest of {label} was capped: editors are not shown {', '.join(cut)}")
    return Probed(
        status="unverified" if verification is None else "passed" if verification.passed else "failed",
        turns=trajectory.turns,
        seconds=round(session.seconds, 1),
        tool_calls=len(trajectory.actions),
        tool_errors=sum(map(friction.is_error, trajectory.actions)),
        rework=len(rework(trajectory.actions)),
        changed_files=len(work.files),
        tampered=verification.tampered if verification else [],
        friction=friction.of(trajectory.actions),
        cost=session.cost,
        cause=_cause(trajectory, session.killed, verification, len(work.files)),
    )


def _cause(
    trajectory: Trajectory, killed: str | None, verification: Verification | None, changed_files: int
) -> Cause | None:
    if verification and verification.tampered:
        return Cause(kind="tampered")
    if killed:
        return Cause(kind="killed")
    if verification is None or verification.passed:
        return causes.of_waste(trajectory.actions)
    if verification.verdict.exit_code is None:
        return Cause(kind="slow check")
    return causes.of_failure(trajectory.actions, verification.verdict.output, changed_files)
