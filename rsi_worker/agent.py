"""Running an agent: metering it as it goes, keeping its transcript, and telling an error from a result."""

import re
from contextlib import suppress
from dataclasses import dataclass

from rsi_api.ledger import spend
from rsi_core.errors import DiskFull, ProviderRefused, RsiError, Unavailable
from rsi_core.limits import MAX_TRANSCRIPT_BYTES, MIB
from rsi_core.text import one_line
from rsi_core.transcript import Transcript, Usage
from rsi_worker import hosts, processes
from rsi_worker.box import Box
from rsi_worker.hosts.protocol import Invocation
from rsi_worker.job import Job
from rsi_worker.lease import Interrupted
from rsi_worker.processes import Capture, Ended, Kill

_REFUSAL = re.compile(
    r"(?i)^\D{0,40}\b40[1-4]\b|api.?key|unauthori[sz]ed|insufficient.quota|billing|credit balance"
)


@dataclass(frozen=True)
class Session:
    transcript: Transcript
    seconds: float
    # Why the agent was killed, if its own doing led to that.
    killed: str | None


class _Reader:
    """Splits output on newlines alone: a line can pass a megabyte, and can hold U+2028."""

    def __init__(self, job: Job, model: str) -> None:
        self._job, self._model, self._line = job, model, bytearray()
        self.transcript = Transcript()
        self.last_event = job.lease.worked

    def __call__(self, piece: bytes) -> None:
        self.last_event = self._job.lease.worked
        *whole, rest = piece.split(b"\n")
        may_spend = True
        for end in whole:
            line, self._line = bytes(self._line + end + b"\n"), bytearray()
            if usage := self.transcript.feed(line):
                may_spend &= self.charge(usage)
        self._line += rest
        if not may_spend and not (self._job.step.kind == "reflect" and self.transcript.stop_reason == "stop"):
            raise Kill("the run reached its dollar cap")
        # The host can linger after its last event.
        if self.transcript.settled:
            raise Kill
        if len(self.transcript.raw) + len(self._line) > MAX_TRANSCRIPT_BYTES:
            raise Kill(f"its transcript passed the limit of {MAX_TRANSCRIPT_BYTES // MIB} MiB")

    def charge(self, usage: Usage) -> bool:
        if usage == Usage(estimated=usage.estimated):
            return True
        return self._job.ledger(lambda session: spend.charge(session, self._job.claim, self._model, usage))


def run(job: Job, box: Box, invocation: Invocation, save_as: str) -> Session:
    """Returns once the agent's whole process tree is dead. Raises if what happened is evidence for nothing."""
    program = hosts.of(job).program(invocation, box)
    reader, stderr, started = _Reader(job, invocation.model), Capture(), job.lease.worked
    transcript = reader.transcript
    try:
        ended = processes.run(program, job.lease, job.timeout, reader, stderr)
    finally:
        with suppress(Interrupted):
            if transcript.streaming:
                reader.charge(transcript.streaming)
            job.save_text(save_as, transcript.raw.decode(errors="replace"))
    silence = job.lease.worked - reader.last_event
    if error := _error(transcript, ended, invocation.model, stderr.text, silence > job.timeout / 2):
        raise error
    return Session(transcript, job.lease.worked - started, None if transcript.settled else ended.killed)


def _error(transcript: Transcript, ended: Ended, model: str, stderr: str, silent: bool) -> RsiError | None:
    """pi exits 0 when its provider fails, so only its last message says how the run went."""
    if transcript.stop_reason in ("error", "aborted"):
        said = one_line(str(transcript.error or "no reason was given"), 500)
        if _REFUSAL.search(said):
            return ProviderRefused(
                f"The provider refused {model}: {said}\nCheck its key or login, and the account."
            )
        return Unavailable(f"The provider of {model} failed: {said}")
    if transcript.settled and transcript.turns:
        return None
    if ended.timed_out and not transcript.in_tool and (silent or not transcript.turns):
        return Unavailable(f"{model} gave no answer: {ended.killed} (stageTimeoutMs).")
    if ended.killed:
        return None
    if "ENOSPC" in stderr:
        return DiskFull("The worker's disk is full. Free some space, then resume the run.")
    return Unavailable(
        f"The agent ended without an answer (exit {ended.exit_code}): {one_line(stderr[-500:], 500)}"
    )
