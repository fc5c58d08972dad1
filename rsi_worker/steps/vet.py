"""Find out whether a suite's task can tell good work from bad, and have a model word its prompt."""

from collections.abc import Callable
from pathlib import Path

from rsi_core.errors import SetupFailed
from rsi_core.evidence.digest import Verification
from rsi_core.harness import diffs
from rsi_core.harness.folder import read_file
from rsi_core.harness.surface import Change
from rsi_core.missions import assembly
from rsi_core.runs.kinds.suite import SuiteRun
from rsi_core.runs.steps import Rewritten, Verdict, Vetted
from rsi_core.runs.tryouts import judge, last_words
from rsi_core.text import one_line
from rsi_core.trials import locks, rewriting
from rsi_core.trials.suite import Patch
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.task_workspace import TaskWorkspace
from rsi_worker.workspaces.workspace import cannot_run


def vet(job: Job) -> Vetted:
    try:
        workspace = TaskWorkspace(job, job.base)
        workspace.begin()
        return _vet(job, workspace)
    except SetupFailed as error:
        cause = f"{locks.explain(job.packed.lacking)} " if job.packed.lacking else ""
        return Vetted(status="broken", detail=f"its setup fails. {cause}It ends: {last_words(error.output)}")


def _vet(job: Job, workspace: TaskWorkspace) -> Vetted:
    if copy := workspace.copy_of_fix():
        return Vetted(status="broken", detail=f"its fix can be read in {job.masked(one_line(copy, 200))}")
    before = [each.verdict for each in _checks(job, "before", lambda: workspace.verify_patch(None))]
    if before[-1].exit_code is None:
        # Every failed rollout of such a task would hold its slot for as long.
        return Vetted(status="broken", detail=f"its check had to be killed: {_last_words(before[-1])}")
    if all(verdict.passed for verdict in before):
        return Vetted(status="passing", detail="its check passes before any work is done")
    if any(verdict.passed for verdict in before):
        return _flaky(before, "before")
    if not (job.packed.solution or job.packed.task.fault):
        return _cannot_judge(before[0]) or Vetted(
            status="unproven", detail="its check fails as it should, and no check_ref shows that it can pass"
        )
    checked = _checks(job, "after", workspace.verify_solution)
    after = [each.verdict for each in checked]
    if all(verdict.passed for verdict in after):
        return Vetted(status="sound", detail="its check fails before the fix and passes after it")
    if any(verdict.passed for verdict in after):
        return _flaky(after, "after")
    detail = f"its check fails even after the fix: {_last_words(after[0])}"
    if undone := one_line(", ".join([*checked[0].tampered, *checked[0].undone]), 200):
        detail += f". The fix changes the check's own {undone}, which no agent may. List that in check_files"
    elif (judged := judge(after[0]))["ending"] == "unusable":
        detail = f'its check fails even after the fix, and {judged["detail"]}. Change "setup", or the check'
    return _cannot_judge(after[0]) or Vetted(status="impossible", detail=detail)


def _cannot_judge(verdict: Verdict) -> Vetted | None:
    if verdict.ran_no_test:
        return Vetted(status="broken", detail=f"its check exits 0, and {judge(verdict)['detail']}")
    if cannot_run(verdict):
        return Vetted(status="broken", detail=f"its check cannot run: {_last_words(verdict)}")
    return None


def _checks(job: Job, name: str, verify: Callable[[], Verification]) -> list[Verification]:
    """Each starts from fresh files, so no runner can remember a result. They end at the first that differs."""
    repeats = job.submission.expect(SuiteRun).vetting.repeats
    found = [verify()]
    while (
        len(found) < repeats
        and found[-1].verdict.exit_code is not None
        and found[-1].passed == found[0].passed
    ):
        found.append(verify())
    job.save_text(f"{job.step.label}.{name}", min(found, key=lambda each: each.passed).verdict.output)
    return found


def _flaky(verdicts: list[Verdict], when: str) -> Vetted:
    passes = sum(verdict.passed for verdict in verdicts)
    return Vetted(status="flaky", detail=f"its check passed {passes} of {len(verdicts)} times {when} the fix")


def _last_words(verdict: Verdict) -> str:
    return one_line(verdict.output.strip().rpartition("\n")[2], 200) or f"exit {verdict.exit_code}"


def rewrite(job: Job) -> Rewritten:
    packed = job.packed
    job.unpack(packed.snapshot, start := job.folder / "start")
    fix, tests = _diff(job, start, packed.solution, "fix"), _diff(job, start, packed.check_files, "tests")
    brief = assembly.rewrite(packed.task.prompt, fix, tests, job.settings)
    answer = editor.ask(job, job.step.label, brief, lambda reply: rewriting.accept(reply, fix))
    if answer.refusal:
        job.notes.append(f"{packed.task.id} keeps its commit's message: {answer.refusal}")
    return Rewritten(prompt=answer.value and job.masked(answer.value))


def _diff(job: Job, start: Path, patch: Patch | None, name: str) -> str:
    if patch is None:
        return ""
    (new := job.folder / name).mkdir()
    job.unpack(patch.archive, new)
    paths = sorted({*patch.removed, *(str(path.relative_to(new)) for path in new.rglob("*"))})
    changes = [
        Change(path=path, real=path, before=read_file(start / path), after=read_file(new / path))
        for path in paths
        # A link in an archive must not lead the worker to a file of its own.
        if all((top / path).resolve() == top.resolve() / path for top in (start, new))
    ]
    return job.masked(diffs.unified(change for change in changes if change.before != change.after))
