"""Have an editor write one small edit for a search, from rollouts of its training tasks."""

import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from rsi_api.ledger.history import library
from rsi_api.ledger.runs import steps, surfaces
from rsi_core.errors import Refused
from rsi_core.harness import diffs, merging
from rsi_core.harness.guards import memorising
from rsi_core.harness.guards.refusal import refuse
from rsi_core.harness.surface import Surface
from rsi_core.missions import amendment
from rsi_core.missions.amendment import Amending, Earlier, Rollout
from rsi_core.missions.parts import Brief
from rsi_core.record import Record
from rsi_core.runs.amending import Amended, AmendStep
from rsi_core.runs.results import Results
from rsi_core.runs.steps import TaskStep
from rsi_core.trials import suite
from rsi_core.trials.suite import Packed
from rsi_worker.agents import editor
from rsi_worker.runtime import cache
from rsi_worker.runtime.job import Job
from rsi_worker.steps import edit
from rsi_worker.workspaces import inventory, project_files


def surface_with(job: Job, labels: Iterable[str]) -> Surface:
    """The run's base with the edits of these steps, oldest first. Raises Conflict if they do not go together."""
    edits = [job.ledger(surfaces.changes, job.run, label) for label in labels]
    return merging.combined(job.base, edits, job.settings)


def run(job: Job) -> Amended:
    step, results = job.step.expect(AmendStep), job.ledger(steps.all_results, job.run)
    tasks = _tasks(job, step, results)
    rollouts = {
        label: Rollout(each.task.prompt, editor.evidence(job, label)) for label, each in tasks.items()
    }
    start = surface_with(job, step.base)
    tried = [
        Earlier(each.label, made.diff, each.fate)
        for each in step.tried
        if isinstance(made := results.get(f"{step.kind}:{each.label}"), Amended)
    ]
    shown, contrast = ([rollouts[label] for label in labels] for labels in (step.shown, step.contrast))
    training = [job.suite[position].task.prompt for position in step.training]
    brief = _brief(
        job, Amending(step.aim, job.base, start, shown, contrast, tried, job.settings), step.training
    )
    answers = [(each.prompt, memorising.replaced(each.evidence.work)) for each in rollouts.values()]
    planted = [(each.task.prompt, fault) for each in tasks.values() if (fault := each.task.fault)]
    answers += [(prompt, f"{fault.old}\n{fault.new}") for prompt, fault in planted]

    def check(after: Surface) -> None:
        refuse(memorising.problems(start.changes_to(after), answers, training))

    # The editor does not get the project's files, since they hold the fixes of held-out tasks.
    files = project_files.of(job, tasks[step.shown[0]].snapshot)
    project_with = inventory.projects(job, files, rollouts)
    answer = edit.ask(job, start, brief, files, project_with, check=check)
    after, notes = answer.value or (start, "")
    changes = start.changes_to(after)
    fingerprint = diffs.fingerprint(changes)
    changes = changes if fingerprint else []
    job.save(f"{step.label}.changes", diffs.CHANGES.dump_json(changes))
    return Amended(
        diff=job.masked(diffs.unified(changes)),
        notes=job.masked(notes),
        fallback=answer.refusal,
        fingerprint=fingerprint,
        size=after.size - start.size if changes else 0,
        missing=edit.missing(job, changes, project_with(after)),
        tasks=list(dict.fromkeys(each.task.id for each in tasks.values())),
        retried=answer.retried,
        mission=answer.mission,
    )


def _tasks(job: Job, step: AmendStep, results: Results) -> dict[str, Packed]:
    """The task of each rollout that the editor is shown."""
    known = {each.label: each.task for each in results.steps.values() if isinstance(each, TaskStep)}
    labels = [*step.shown, *step.contrast]
    if others := [label for label in labels if known.get(label) not in step.training]:
        raise Refused(f"An editor may see only rollouts of training tasks, and not {', '.join(others)}.")
    return {label: job.suite[known[label]] for label in labels}


def _brief(job: Job, amending: Amending, training: Collection[int]) -> Brief:
    held_out = _held_out(job, training)
    about = "\n".join(f"{each.prompt}\n{each.evidence.verifier}" for each in amending.shown)
    lessons = job.ledger(
        library.for_search, job.run, about, lambda origins: bool(suite.made_from(held_out, origins))
    )
    return without_held_out(job, amendment.brief(amending, lessons), training)


def without_held_out(job: Job, brief: Brief, training: Collection[int]) -> Brief:
    known = [job.suite[position] for position in training]
    faults = [text for each in known if (fault := each.task.fault) for text in (fault.old, fault.new)]
    return amendment.without(brief, _texts(job, _held_out(job, training)), [*_texts(job, known), *faults])


class _Lines(Record):
    lines: list[str]


def _texts(job: Job, tasks: Sequence[Packed]) -> list[str]:
    """Prompts, and the lines of checks and fixes that other tasks' agents can find among their files."""
    checks = (each.check_files.archive for each in tasks if each.check_files and not each.task.check_ref)
    archives = sorted({*checks, *(each.added for each in tasks if each.added)})
    prompts = [each.task.prompt for each in tasks]
    if not archives:
        return prompts
    stored = cache.fill_once(job, cache.entry(job, "lines", archives), lambda: _lines(job, archives))
    return prompts + _Lines.model_validate_json(stored).lines


def _lines(job: Job, archives: Iterable[str]) -> _Lines:
    lines: list[str] = []
    for sha in archives:
        job.unpack(sha, folder := Path(tempfile.mkdtemp(dir=job.folder)))
        files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        lines += [line for path in files for line in path.read_text("utf-8-sig", "replace").splitlines()]
    return _Lines(lines=lines)


def _held_out(job: Job, training: Collection[int]) -> list[Packed]:
    return [each for position, each in enumerate(job.suite) if position not in training]
