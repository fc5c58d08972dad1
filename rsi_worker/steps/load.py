"""The load check: start the real host on the surface that a review would make, and see what reaches the model."""

from dataclasses import replace

from rsi_core import diffs, loading
from rsi_core.errors import Invalid, Unavailable
from rsi_core.folder import write_surface
from rsi_core.steps import Loaded
from rsi_core.surface import Surface
from rsi_core.text import one_line
from rsi_worker import hosts, processes
from rsi_worker.box import Box
from rsi_worker.job import Job
from rsi_worker.processes import Capture, Kill
from rsi_worker.stub_model import StubModel

TIMEOUT_SECONDS = 120


def run(job: Job) -> Loaded:
    review = f"review-{job.step.label}"
    before = Surface.model_validate_json(job.read(f"{review}.current"))
    changes = diffs.CHANGES.validate_json(job.read(f"{review}.changes"))
    after, box = before.apply(changes), Box(job, "load")
    # The project's own middleware may import packages that only its setup installs.
    runs_code = any(after.component(change.path) == "middleware" for change in changes)
    files = {
        path: file for path, file in after.files.items() if runs_code or after.component(path) != "middleware"
    }
    write_surface(box.work, "", Surface(files=files))

    said = Capture()
    with StubModel(isolated=box.isolated) as model:

        def until_asked(_piece: bytes) -> None:
            if model.sent:
                raise Kill

        program = replace(hosts.of(job).rehearsal(box, model.door), listen_on=model.door.listen_on)
        ended = processes.run(program, job.lease, TIMEOUT_SECONDS, until_asked, said)
    if not model.sent:
        why = ended.killed or one_line(said.text.replace(f"{box.inside(box.work)}/", "")[-500:], 500)
        error = Unavailable if ended.timed_out else Invalid
        raise error(f"The load check failed: {job.run.host} does not start on the resulting harness: {why}")
    wanted = loading.expected(before, after)
    if missing := loading.missing(wanted, model.sent[0]):
        path, text = missing[0]
        raise Invalid(
            f'The load check failed: {job.run.host} does not send "{one_line(text, 80)}" of {path} to the model. '
            "Another file may hide that one."
        )
    return Loaded(surface=after.sha, reached=len(wanted))
