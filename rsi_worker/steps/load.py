"""The load check: start the real host on the surface that a review would make, and see what reaches the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import rsi_hosts
from rsi_core.errors import Invalid, Unavailable
from rsi_core.harness import diffs
from rsi_core.harness.loading import expectations, host_files, late
from rsi_core.harness.surface import Change, Surface
from rsi_core.runs.steps import Loaded
from rsi_core.text import one_line
from rsi_worker.agents.rehearsal import NotStarted, Started, rehearse
from rsi_worker.runtime.job import Job


@dataclass(frozen=True)
class Check:
    started: Started
    # The files that do not take effect, each with what the host does instead.
    problems: dict[str, expectations.Problem]
    # As in `Loaded`.
    reached: int
    without_extensions: str | None


def run(job: Job) -> Loaded:
    label = job.step.label
    before = rsi_hosts.parse_surface(job.read(f"review-{label}.current"))
    changes = diffs.CHANGES.validate_json(job.read(f"review-{label}.changes"))
    after = before.apply(changes)
    sha = job.find(host_files.of_review(label))

    # Only a change to the project's code is a reason to run it where there is no sandbox.
    changes_code = any(after.component(change.path) == "middleware" for change in changes)
    found = check(job, before, after, sha, changes_code=changes_code)
    for path, problem in found.problems.items():
        raise Invalid(f"The load check failed for {path}: {one_line(job.masked(str(problem)), 500)}.")
    return Loaded(
        surface=after.sha, reached=found.reached, host_files=sha, without_extensions=found.without_extensions
    )


def check(
    job: Job,
    before: Surface,
    after: Surface,
    sha: str | None,
    *,
    changes_code: bool = False,
    besides: Sequence[Change] = (),
) -> Check:
    """Raises if the surfaces' host does not start. It also finds the files that the changes `besides` write."""
    extensions, without = changes_code or job.config.sandbox, None
    held_back = late.expected(before, after)
    reads = sorted({each.opener for each in held_back if each.opener})
    outcome = rehearse(job, after, sha, extensions=extensions, reads=reads, besides=besides)
    if not extensions and "middleware" in map(after.component, after.files):
        without = "this worker has no sandbox"
    elif extensions and not changes_code and isinstance(outcome, NotStarted) and not outcome.timed_out:
        # An extension may import what only the project's setup installs.
        without = outcome.why
        outcome = rehearse(job, after, sha, extensions=False, reads=reads, besides=besides)

    if isinstance(outcome, NotStarted):
        error = Unavailable if outcome.timed_out else Invalid
        raise error(
            f"The load check failed: {after.host} does not start on the resulting harness: {outcome.why}"
        )
    host = rsi_hosts.get(after.host).loading
    problems = expectations.problems(host, before, after, outcome.listing, outcome.request)
    problems |= late.problems(held_back, after.host, outcome.later)
    reached = len(expectations.expected(host, before, after, outcome.listing)) + len(held_back)
    return Check(outcome, problems, reached, without)
