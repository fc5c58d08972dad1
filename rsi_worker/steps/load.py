"""The load check: start the real host on the surface that a review would make, and see what reaches the model."""

import rsi_hosts
from rsi_core.errors import Invalid, Unavailable
from rsi_core.harness import diffs
from rsi_core.harness.loading import expectations, host_files, late
from rsi_core.runs.steps import Loaded
from rsi_core.text import one_line
from rsi_worker.agents.rehearsal import NotStarted, rehearse
from rsi_worker.runtime.job import Job


def run(job: Job) -> Loaded:
    label = job.step.label
    before = rsi_hosts.parse_surface(job.read(f"review-{label}.current"))
    changes = diffs.CHANGES.validate_json(job.read(f"review-{label}.changes"))
    after = before.apply(changes)
    sha = job.find(host_files.of_review(label))

    # Only a change to the project's code is a reason to run it where there is no sandbox.
    changes_code = any(after.component(change.path) == "middleware" for change in changes)
    extensions, without = changes_code or job.config.sandbox, None
    held_back = late.expected(before, after)
    reads = sorted({each.opener for each in held_back if each.opener})
    outcome = rehearse(job, after, sha, extensions=extensions, reads=reads)
    if not extensions and "middleware" in map(after.component, after.files):
        without = "this worker has no sandbox"
    elif extensions and not changes_code and isinstance(outcome, NotStarted) and not outcome.timed_out:
        # An extension may import what only the project's setup installs.
        without, outcome = outcome.why, rehearse(job, after, sha, extensions=False, reads=reads)

    if isinstance(outcome, NotStarted):
        error = Unavailable if outcome.timed_out else Invalid
        raise error(
            f"The load check failed: {job.run.host} does not start on the resulting harness: {outcome.why}"
        )
    host = rsi_hosts.get(after.host).loading
    problems = expectations.problems(host, before, after, outcome.listing, outcome.request)
    for path, problem in (problems | late.problems(held_back, after.host, outcome.later)).items():
        raise Invalid(f"The load check failed for {path}: {one_line(job.masked(problem), 500)}.")
    reached = len(expectations.expected(host, before, after, outcome.listing)) + len(held_back)
    return Loaded(surface=after.sha, reached=reached, host_files=sha, without_extensions=without)
