"""Have an editor write one fix for a friction, from the probes of several repositories that met it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import rsi_hosts
from rsi_api.ledger.runs import batches
from rsi_api.ledger.tables import Run, Step
from rsi_core.errors import Invalid, Refused
from rsi_core.harness import guards
from rsi_core.harness.guards import references
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.sharing import porting
from rsi_core.harness.surface import Surface
from rsi_core.missions import drafting, proposals
from rsi_core.missions.drafting import Case
from rsi_core.missions.replies import Proposal
from rsi_core.runs.kinds.draft import Drafted, DraftRun
from rsi_core.runs.steps import Probed
from rsi_core.text import count
from rsi_core.wire.requests import Remote
from rsi_core.wire.views import Affected, DraftView
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces import inventory, project_files

_SHOWN = 4


@dataclass(frozen=True)
class _Sample:
    # It reads the run of the repository, in which `probe` met the friction.
    job: Job
    probe: str
    case: Case

    def changed(self, proposal: Proposal) -> Surface:
        return porting.port(proposal.edits, self.case.surface, list(rsi_hosts.layouts()))

    def project_with(self, surface: Surface) -> Project:
        return inventory.projects(self.job, project_files.of(self.job), [self.probe])(surface)


def run(job: Job) -> Drafted:
    asked = job.submission.expect(DraftRun).drafting
    affected = job.ledger(batches.with_friction, job.run.team_id, asked.batch, asked.error)
    samples = _samples(job, affected, asked.error)
    job.stranger = any(each.job.stranger for each in samples)
    projects = len({run.project_id for run, _ in affected})
    origin = f'It answers "{asked.error}", met in {count(projects, "project")} of batch b{asked.batch}.'

    def accept(reply: str) -> tuple[Proposal, str | None]:
        proposal, differs = proposals.read(reply, job.settings.budgets.notes), False
        for each in samples:
            try:
                after = each.changed(proposal)
                guards.validate(
                    each.case.surface, after, each.job.settings, each.case.task, job.settings.editable
                )
            except Refused as error:
                raise Invalid(f"In {each.case.evidence.label}: {error}") from None
            differs |= bool(each.case.surface.changes_to(after))
        return proposal, drafting.written(proposal.edits, f"{proposal.notes} {origin}") if differs else None

    def question(accepted: tuple[Proposal, str | None]) -> None:
        for missing, project in _missing(samples, accepted[0]):
            references.refuse_missing(missing, project)

    brief = drafting.brief([each.case for each in samples], projects, job.settings)
    answer = editor.ask(job, "draft", brief, accept, project_files.of(samples[0].job).folder, question)
    if answer.value is None:
        raise Invalid(f"Both of the editor's replies were refused: {answer.refusal}")
    proposal, edits = answer.value
    if edits:
        job.save_text("draft.edits", edits)
    remotes = [run.submission for run, _ in affected if isinstance(run.submission.source, Remote)]
    view = DraftView(
        batch=f"b{asked.batch}",
        error=asked.error,
        edits=edits and job.masked(edits),
        notes=job.masked(proposal.notes),
        missing=sorted(
            {job.masked(one.what) for missing, _ in _missing(samples, proposal) for one in missing}
        ),
        shown=[str(each.job.run.number) for each in samples],
        repositories=list({str(row := _listed(run)): row for run, _ in affected}.values()),
        trusted=bool(remotes) and all(each.source.expect(Remote).trusted for each in remotes),
        host=remotes[0].host if len({each.host for each in remotes}) == 1 else None,
    )
    return Drafted(view=view, retried=answer.retried, mission=answer.mission)


def _samples(job: Job, affected: Sequence[tuple[Run, Step]], error: str) -> list[_Sample]:
    """Different projects, from all over the list, since neighbours in it are often alike."""
    kept = list({run.project_id: (run, step) for run, step in affected if not run.pruned}.values())
    if not kept:
        why = "Their evidence was pruned, as keepRuns asks" if affected else "None met it"
        raise Refused(f"No run of the batch can show that friction. {why}. Probe the repositories again.")
    samples = []
    for position in range(shown := min(len(kept), _SHOWN)):
        run, step = kept[position * len(kept) // shown]
        other, label, probed = job.reading(run), step.spec.label, step.result
        assert isinstance(probed, Probed)
        friction = next(each for each in probed.friction if each.error == error)
        evidence = replace(editor.evidence(other, label), label=f"repo{position + 1}")
        samples.append(_Sample(other, label, Case(other.submission.task, other.base, friction, evidence)))
    return samples


def _missing(
    samples: Sequence[_Sample], proposal: Proposal
) -> Iterator[tuple[list[references.Missing], Project]]:
    for each in samples:
        project = each.project_with(after := each.changed(proposal))
        yield references.added(each.case.surface.changes_to(after), project), project


def _listed(run: Run) -> Affected:
    source = run.submission.source
    if not isinstance(source, Remote):
        return Affected(repo=run.submission.listed_as or str(source.location).partition(":")[2], ref=None)
    # Without the scheme, a list would take it for a checkout.
    return Affected(repo=f"file://{source.url}" if source.url.startswith("/") else source.url, ref=source.ref)
