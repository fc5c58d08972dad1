"""Make the candidate of `rsi bulk apply`: the batch's change, in the files that this repository's hosts read."""

import rsi_hosts
from rsi_api.ledger.adoption import fleet_changes
from rsi_core.harness import diffs, guards
from rsi_core.harness.layout import EDITABLE_BY_PEOPLE
from rsi_core.harness.sharing import portable, porting
from rsi_core.harness.surface import Surface
from rsi_core.runs.candidates import Candidate
from rsi_core.runs.kinds.apply import LABEL, ApplyRun
from rsi_core.runs.steps import Pinned
from rsi_core.text import advice
from rsi_core.wire.requests import Checkout
from rsi_worker.runtime.job import Job

_UNCHECKED = f"the repository names further hosts, and {advice.TRUST_CHECKS} that they would see the change"


def offer(job: Job, pinned: Pinned, surface: Surface) -> Pinned:
    change, source = job.submission.expect(ApplyRun).change, job.submission.source
    after = porting.port(portable.load(job.read("edits")), surface, list(rsi_hosts.layouts()))
    changes = surface.changes_to(after)
    skipped: str | None = "It has the change already."
    if changes:
        place = source.location if isinstance(source, Checkout) else None, pinned.branch
        skipped = job.ledger(fleet_changes.why_repeated, job.run, *place, diffs.hashes(changes))
    if skipped:
        job.notes.append(skipped)
        return pinned.model_copy(update={"skipped": skipped})
    guards.validate(surface, after, pinned.resolved.settings, "", EDITABLE_BY_PEOPLE)
    job.save(f"{LABEL}.changes", diffs.CHANGES.dump_json(changes))
    unchecked = _UNCHECKED if "hosts" in pinned.resolved.overruled else None
    warning = "; ".join(filter(None, [change.warning, unchecked])) or None
    made = Candidate(
        label=LABEL, title=job.masked(change.title), notes=job.masked(change.notes), warning=warning
    )
    return pinned.model_copy(update={"offer": made})
