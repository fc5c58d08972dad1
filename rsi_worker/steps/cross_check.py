"""A cross-check: start another host that the project names on the files that a review would make."""

import os
from pathlib import Path, PurePosixPath

import rsi_hosts
from rsi_core.harness import diffs
from rsi_core.harness.folder import locate, read_surface, write_links, write_surface
from rsi_core.harness.layout import Layout
from rsi_core.harness.sharing import archives
from rsi_core.harness.sharing.misses import Miss
from rsi_core.harness.sharing.reach import Reach, Side
from rsi_core.runs.steps import CrossChecked, CrossCheckStep
from rsi_core.text import one_line
from rsi_worker.runtime.job import Job
from rsi_worker.steps import load


def run(job: Job) -> CrossChecked:
    step, subdir = job.step.expect(CrossCheckStep), job.submission.source.subdir
    current = rsi_hosts.parse_surface(job.read(f"review-{step.review}.current"))
    changes = diffs.CHANGES.validate_json(job.read(f"review-{step.review}.changes"))
    host, folder = rsi_hosts.get(step.host), job.folder.resolve() / "project"

    job.unpack(step.files, folder)
    sent = rsi_hosts.parse_surface(locate(folder, archives.SURFACE).read_bytes())
    write_surface(folder, subdir, sent)
    write_links(folder, subdir, sent)
    (folder / subdir).mkdir(parents=True, exist_ok=True)
    # After an approval in the dashboard, the archive can be older than the review's files.
    archives.write_changes(folder, subdir, [change.inverse() for change in changes])
    before = read_surface(folder, subdir, host.layout)
    archives.write_changes(folder, subdir, changes)
    after = read_surface(folder, subdir, host.layout)

    # A rules file that the change hides from the host is still there.
    hidden = [
        each.inverse() for each in before.changes_to(after) if each.path == before.rules and not each.after
    ]
    found = load.check(job, before, after, step.files, besides=[*hidden, *changes])
    reach = Reach(
        own=Side(rsi_hosts.get(current.host).loading, current, current.apply(changes)),
        other=Side(host.loading, before, after),
        listing=found.started.listing,
        request=found.started.request,
        problems=found.problems,
        present=_rules_files(folder, subdir, host.layout),
    )

    def masked(misses: list[Miss]) -> list[Miss]:
        return [miss.model_copy(update={"why": one_line(job.masked(miss.why), 500)}) for miss in misses]

    return CrossChecked(
        reached=reach.reached,
        without_extensions=found.without_extensions,
        missed=masked(reach.missed),
        lost=masked(reach.lost),
    )


def _rules_files(root: Path, subdir: str, layout: Layout) -> list[str]:
    levels = range(len(PurePosixPath(subdir).parts) + 1)
    names = ("../" * level + name for level in levels for name in layout.rules_names)
    return [name for name in names if os.path.isfile(root / subdir / name)]
