"""How long the gateway keeps repeating one call, and how long it pauses in between."""

from collections import Counter
from dataclasses import dataclass, field

from rsi_core.errors import Unavailable
from rsi_core.text import one_line
from rsi_worker.gateway import refusals
from rsi_worker.gateway.faults import Fault, Kind

# The longest that one call waits out a rate limit or an outage.
PATIENCE_SECONDS = 900
# A new attempt repeats no work before the first reply, so there is less reason to wait then.
_FIRST_CALL_SECONDS = 60
_SHORTEST_PAUSE, _LONGEST_LIMIT_PAUSE, _LONGEST_OUTAGE_PAUSE = 0.5, 60, 15
_MOST_TRIES, _MOST_TIMEOUTS, _MOST_WRONG_ADDRESS = 6, 2, 3
# A server that fails on the request itself will do so for ever, and a new attempt sends another request.
_MOST_SERVER_ERRORS = 12


@dataclass
class Retries:
    model: str
    # Whether the provider has answered an earlier call of this agent.
    answered_before: bool
    _tries: Counter[Kind] = field(default_factory=Counter)
    _paid_tries: int = 0
    _limited_seconds: float = 0
    _outage_seconds: float = 0
    _run_usd: float | None = None

    def notice_spend(self, run_usd: float) -> None:
        """While the run's other calls get through, a rate limit means waiting for a turn, and not exhaustion."""
        if self._run_usd is not None and run_usd > self._run_usd:
            self._limited_seconds = 0
        self._run_usd = run_usd

    def pause_after(self, fault: Fault, seconds: float, *, paid: bool) -> float:
        """The pause before the next try, after one that took `seconds`. Raises if there is to be none."""
        self._tries[fault.kind] += 1
        self._paid_tries += paid
        if fault.kind is Kind.EXHAUSTED:
            raise refusals.exhausted(self.model, fault.said)
        limited = fault.kind is Kind.RATE_LIMITED
        longest = _LONGEST_LIMIT_PAUSE if limited else _LONGEST_OUTAGE_PAUSE
        pause = max(_SHORTEST_PAUSE, fault.pause or min(2 ** (self._tries.total() - 1), longest))
        if limited:
            self._limited_seconds += pause
            if self._limited_seconds > PATIENCE_SECONDS:
                raise refusals.exhausted(self.model, fault.said)
        if self._should_give_up(fault) or pause > PATIENCE_SECONDS:
            said = f": {one_line(fault.said, 500)}" if fault.said else "."
            raise Unavailable(f"The provider of {self.model} {fault.cause}{said}")
        if not limited:
            # The outage began when the first try failed, however long that had run.
            self._outage_seconds += pause + (seconds if self._outage_seconds else 0)
        return pause

    def _should_give_up(self, fault: Fault) -> bool:
        if self._paid_tries >= _MOST_TRIES or self._tries[Kind.TIMED_OUT] >= _MOST_TIMEOUTS:
            return True
        if self._tries[Kind.SERVER_ERROR] >= _MOST_SERVER_ERRORS:
            return True
        # On the first call these usually mean a wrong address, or a server that is not running.
        if not self.answered_before and fault.kind in (Kind.UNREACHABLE, Kind.NOT_A_STREAM):
            return self._tries[Kind.UNREACHABLE] + self._tries[Kind.NOT_A_STREAM] >= _MOST_WRONG_ADDRESS
        if fault.kind is Kind.NOT_A_STREAM:
            return self._tries[fault.kind] >= _MOST_TRIES
        return self._outage_seconds >= (PATIENCE_SECONDS if self.answered_before else _FIRST_CALL_SECONDS)
