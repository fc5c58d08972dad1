"""Running an agent: metering it as it goes, keeping its transcript, and telling an error from a result."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from rsi_api.ledger.money import spend
from rsi_core.errors import Refused, RsiError, Unavailable
from rsi_core.limits import MAX_TRANSCRIPT_BYTES, MIB
from rsi_core.metering import cost
from rsi_core.text import advice, one_line
from rsi_core.trajectory import BYTES_PER_TOKEN, Trajectory, Usage
from rsi_hosts.protocol import Invocation, Model
from rsi_worker.agents import hosts
from rsi_worker.gateway import Gateway, refusals
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Ended, Kill
from rsi_worker.runtime import scratch
from rsi_worker.runtime.clock import agents_share
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Interrupted
from rsi_worker.sandbox.box import Box

# A timeout is not the agent's fault if its provider's delays took this share of the time.
_TOLERATED_LOSS = 0.1


@dataclass(frozen=True)
class Session:
    trajectory: Trajectory
    # The host's events, as they are stored.
    events: str
    seconds: float
    # Why the agent was killed, if its own behaviour caused that.
    killed: str | None
    cost: cost.Cost


class _Reader:
    """Splits output on newlines alone: a line can pass a megabyte, and can hold U+2028."""

    def __init__(self, job: Job, model: Model) -> None:
        self._job, self._model, self._line = job, model, bytearray()
        self.events = job.events()
        self.trajectory = self.events.trajectory
        self._last_event = job.lease.worked
        # Seconds spent on the present model call, and seconds lost to the provider in earlier ones.
        self._waited = self._lost = 0.0
        self.answered: list[Usage] = []

    def __call__(self, piece: bytes) -> None:
        self._tally()
        *whole, rest = piece.split(b"\n")
        may_spend = True
        for end in whole:
            line, self._line = bytes(self._line + end + b"\n"), bytearray()
            if usage := self.events.feed(line):
                failed = self.trajectory.stop_reason == "error"
                self._end_call(None if failed else usage.output)
                if not failed:
                    usage = self.or_estimate(usage, len(line))
                    self.answered.append(usage)
                may_spend &= self.charge(usage)
        self._line += rest
        # A step that follows its run's end has no run left to stop, so it keeps a finished answer.
        keeps_answer = self._job.claim.step.traits.aftermath and self.trajectory.stop_reason == "stop"
        if not (may_spend or keeps_answer):
            raise Kill("the run reached its dollar cap")
        # The host can linger after its last event.
        if self.trajectory.settled:
            raise Kill
        if len(self.events.kept) + len(self._line) > MAX_TRANSCRIPT_BYTES:
            raise Kill(f"its transcript passed the limit of {MAX_TRANSCRIPT_BYTES // MIB} MiB")

    def _tally(self) -> None:
        before, self._last_event = self._last_event, self._job.lease.worked
        if self.events.kept and not self.trajectory.running:
            self._waited += self._last_event - before

    def _end_call(self, output_tokens: int | None) -> None:
        """A call that failed has no `output_tokens`, and all its time is lost."""
        needed = 0 if output_tokens is None else agents_share(self._waited, output_tokens, self._job.timeout)
        self._lost, self._waited = self._lost + self._waited - needed, 0.0

    def lost_seconds(self) -> float:
        """The time lost to the provider that counted towards the timeout. The gateway lets none count."""
        self._tally()
        self._end_call(0)
        return 0 if self._model.route else self._lost

    def or_estimate(self, usage: Usage, reply_bytes: int) -> Usage:
        """A call whose provider has reported nothing is not free. The transcript stands in for its input."""
        if not _is_empty(usage):
            return (
                replace(usage, usd=self._model.prices.usd(usage))
                if usage.estimated and not usage.usd
                else usage
            )
        prompt = min(len(self.events.kept) // BYTES_PER_TOKEN, self._model.context_window)
        guess = Usage(prompt, min(reply_bytes // BYTES_PER_TOKEN, self._model.max_tokens), estimated=True)
        return replace(guess, usd=self._model.prices.usd(guess))

    def charge(self, usage: Usage) -> bool:
        # The gateway has booked what passed through it.
        if self._model.route or _is_empty(usage):
            return True
        claim, model = self._job.claim, self._model
        return self._job.ledger(
            lambda session: spend.charge(session, claim, model.name, usage, model.subscription)
        )


def _is_empty(usage: Usage) -> bool:
    return usage == Usage(estimated=usage.estimated)


def require_gateway(job: Job, solver: Model) -> None:
    if job.stranger and not job.run.fake and solver.route is None:
        raise Refused(
            f"The repository is a stranger's, and {solver.name} cannot pass the gateway, so its code would get the "
            "network and your access key. Choose a model with an API key",
            terminal=f"by --model. {advice.TRUST}",
            page=f"when you start the run. {advice.TRUST}",
        )


def run(job: Job, box: Box, invocation: Invocation, save_as: str) -> Session:
    """Returns once the agent's whole process tree is dead. Raises if the agent is not to blame for a failure."""
    with job.lease.off_the_clock():
        model = hosts.login(job).model(invocation.model)
    # The user's login can change during a run. An editor, which has a system prompt, runs none of the project's code.
    if not invocation.system_prompt:
        require_gateway(job, model)
    reader, stderr, started = _Reader(job, model), Capture(), job.lease.worked
    trajectory = reader.trajectory
    try:
        with (
            Gateway(job, model, model.route, isolated=box.isolated)
            if model.route
            else nullcontext() as gateway
        ):
            endpoint = gateway.endpoint if gateway else None
            program = hosts.program(hosts.launcher(job).agent(invocation, box, endpoint), box, endpoint)
            ended = processes.run(program, job.lease, job.timeout, reader, stderr)
    finally:
        events = reader.events.kept.decode(errors="replace")
        with suppress(Interrupted):
            if trajectory.streaming:
                reader.charge(reader.or_estimate(trajectory.streaming, 0))
            job.save_text(save_as, events)
    # Some hosts do not know their model's prices.
    if gateway and not trajectory.usd:
        trajectory.usd = gateway.usd
    delayed = reader.lost_seconds() > _TOLERATED_LOSS * job.timeout
    if error := _error(trajectory, ended, model, job.masked(stderr.text), delayed):
        raise error
    # An editor is asked again for a shorter reply instead.
    if trajectory.stop_reason == "length" and trajectory.settled and not invocation.system_prompt:
        raise Unavailable(
            f"The last reply of {model.name} was cut off by its token limit, so the agent did not finish. "
            "If that recurs, raise the model's limit on output in the host's settings."
        )
    return Session(
        trajectory,
        events,
        job.lease.worked - started,
        None if trajectory.settled else ended.killed,
        cost.of((gateway or reader).answered, model.prices),
    )


def _error(trajectory: Trajectory, ended: Ended, model: Model, stderr: str, delayed: bool) -> RsiError | None:
    """A host may exit 0 when its provider fails, so only the last message says how the run went."""
    if trajectory.stop_reason in ("error", "aborted"):
        return refusals.explain(model.name, trajectory.error or "no reason was given", model.subscription)
    if trajectory.settled and trajectory.turns:
        return None
    if ended.timed_out and (delayed or not trajectory.turns):
        return Unavailable(f"{model.name} gave no answer in time: {ended.killed} (stageTimeoutMs).")
    if ended.killed and not trajectory.turns:
        return Unavailable(f"The agent was ended before it had begun: {ended.killed}.")
    if ended.killed:
        return None
    scratch.require_space(stderr)
    return Unavailable(
        f"The agent ended without an answer (exit {ended.exit_code}): {one_line(stderr[-500:], 500)}"
    )
