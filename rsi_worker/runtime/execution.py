"""One attempt at a step, from its claim to the record of how it ended."""

import logging
from contextlib import suppress

from rsi_api.ledger.runs import attempts
from rsi_core.errors import RsiError, explain
from rsi_core.runs.steps import Result
from rsi_worker.runtime.clock import PROGRAMS
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Interrupted
from rsi_worker.steps import BY_KIND

log = logging.getLogger(__name__)


def execute(job: Job) -> str | None:
    """Run the step and record the outcome. Returns the code of the error, if there was one."""
    log.info("begins")
    try:
        if (body := BY_KIND.get(kind := job.claim.step.kind)) is None:
            raise RsiError(f'The worker {job.config.worker_name} cannot run a "{kind}" step. Upgrade it.')
        if job.submission.uses_free_slots(job.settings):
            # Nobody asked for the worker to be this full, so that must not make a program time out.
            job.lease.timeout_clock.rate = PROGRAMS.share
        job.folder.mkdir()
        with job.cleanup:
            _finish(job, body(job))
        log.info("done")
    except (Interrupted, attempts.LeaseLost):
        log.info("interrupted")
        _give_up(job, None)
        return "interrupted"
    except Exception as raised:
        plain = explain(raised)
        error = RsiError.from_code(plain.code, job.masked(str(plain)))
        error.on_page = job.masked(plain.on_page)
        log.warning("errored: %s", error, exc_info=not isinstance(raised, RsiError | OSError))
        _give_up(job, error)
        return error.code
    return None


def _finish(job: Job, result: Result) -> None:
    notes, worked = [job.masked(note) for note in job.notes], job.lease.unreported()
    job.ledger(attempts.finish, job.claim.attempt_id, result, job.artifacts, notes, worked)


def _give_up(job: Job, error: RsiError | None) -> None:
    """Record the error, or put the step back. Evidence is kept under per-attempt names, which no step reads."""
    attempt_id = job.claim.attempt_id
    with suppress(Interrupted, RsiError):
        job.ledger(attempts.keep_evidence, attempt_id, job.artifacts)
    with suppress(Interrupted, attempts.LeaseLost):
        if error:
            job.ledger(attempts.fail, attempt_id, error)
        else:
            why = "Its worker was stopped, or could not renew its lease in time."
            job.ledger(attempts.release, attempt_id, why)
