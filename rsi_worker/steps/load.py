"""The load check: start the real host on the surface that a review would make, and see what reaches the model."""

from dataclasses import dataclass, replace

from rsi_api.ledger import blobs
from rsi_core import diffs
from rsi_core.errors import Invalid, Unavailable
from rsi_core.folder import write_links, write_surface
from rsi_core.loading import expectations, host_files, listing
from rsi_core.loading.listing import Listing
from rsi_core.steps import Loaded
from rsi_core.surface import Surface
from rsi_core.text import one_line
from rsi_worker import hosts, processes
from rsi_worker.box import Box
from rsi_worker.git import Git
from rsi_worker.job import Job
from rsi_worker.processes import Capture, Kill
from rsi_worker.stub_model import StubModel

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class _Started:
    listing: Listing
    request: str


@dataclass(frozen=True)
class _NotStarted:
    why: str
    timed_out: bool


def run(job: Job) -> Loaded:
    label = job.step.label
    before = Surface.model_validate_json(job.read(f"review-{label}.current"))
    changes = diffs.CHANGES.validate_json(job.read(f"review-{label}.changes"))
    after = before.apply(changes)
    sha = job.ledger(lambda session: blobs.find(session, job.run, host_files.of_review(label)))

    # Only a change to the project's code is a reason to run it where there is no sandbox.
    changes_code = any(after.component(change.path) == "middleware" for change in changes)
    extensions, without = changes_code or job.config.sandbox, None
    outcome = _rehearse(job, after, sha, extensions=extensions)
    if not extensions and "middleware" in map(after.component, after.files):
        without = "this worker has no sandbox"
    elif extensions and not changes_code and isinstance(outcome, _NotStarted) and not outcome.timed_out:
        # An extension may import what only the project's setup installs.
        without, outcome = outcome.why, _rehearse(job, after, sha, extensions=False)

    if isinstance(outcome, _NotStarted):
        error = Unavailable if outcome.timed_out else Invalid
        raise error(
            f"The load check failed: {job.run.host} does not start on the resulting harness: {outcome.why}"
        )
    for path, problem in expectations.problems(before, after, outcome.listing, outcome.request).items():
        raise Invalid(f"The load check failed for {path}: {one_line(job.masked(problem), 500)}.")
    reached = len(expectations.expected(before, after))
    return Loaded(surface=after.sha, reached=reached, host_files=sha, without_extensions=without)


def _rehearse(job: Job, surface: Surface, sha: str | None, *, extensions: bool) -> _Started | _NotStarted:
    subdir = job.submission.source.subdir
    box = Box(job, "load" if extensions else "load-plain", subdir)
    if sha:
        job.unpack(sha, box.work)
    outside = listing.read_outside(box.work)
    write_surface(box.work, subdir, surface)
    write_links(box.work, subdir, surface)
    box.cwd.mkdir(parents=True, exist_ok=True)
    # The hosts look for skills and ignore files up to the top of the repository.
    Git.at(job.lease, box.root, job.shell.toolchain)("init", "--template=", str(box.work))

    printed, said = bytearray(), Capture()
    with StubModel(isolated=box.isolated) as model:

        def until_asked(piece: bytes) -> None:
            printed.extend(piece)
            if model.sent and listing.parse(bytes(printed)):
                raise Kill

        program = hosts.of(job).rehearsal(box, model.door, extensions=extensions)
        program = replace(program, listen_on=model.door.listen_on)
        ended = processes.run(program, job.lease, TIMEOUT_SECONDS, until_asked, said)
    if model.sent and (listed := listing.parse(bytes(printed))):
        return _Started(listed.after(outside), model.sent[0])
    why = ended.killed or one_line(said.text.replace(f"{box.inside(box.work)}/", "")[-500:], 500)
    return _NotStarted(job.masked(why or "it called no model"), ended.timed_out)
