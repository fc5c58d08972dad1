"""Deciding from a provider's error message whether another try can help."""

import re

from rsi_core.errors import Exhausted, ProviderRefused, RsiError, Unavailable
from rsi_core.text import one_line

# "quota" and "billing" are left out, since some providers also use them for limits that last a minute.
_EXHAUSTION = re.compile(
    r"(?i)insufficient.(quota|balance|credit)|(credit|available) balance|more credits|out of budget"
    r"|usage.?limit|allowance|out of (extra )?usage|reached your monthly|\"code\"\s*:\s*\"?1308\b"
    r"|^\D{0,40}\b402\b"
)
_RATE_LIMIT = re.compile(r"(?i)\b429\b|rate.?limit")
_REFUSAL = re.compile(r"(?i)^\D{0,40}\b40[134]\b")
_BAD_KEY = re.compile(r"(?i)api.?key|unauthori[sz]ed")
_QUOTED = 500


def is_exhaustion(said: str) -> bool:
    return bool(_EXHAUSTION.search(said))


def exhausted(model: str, said: str) -> Exhausted:
    return Exhausted(
        f"The allowance for {model} is used up: {one_line(said, _QUOTED)}\nResume the run when there is more."
    )


def explain(model: str, said: str, subscription: bool) -> RsiError:
    limited, quoted = _RATE_LIMIT.search(said), one_line(said, _QUOTED)
    # A subscription's allowance ends with an ordinary 429, and returns only after hours.
    if is_exhaustion(said) or (subscription and limited):
        return exhausted(model, said)
    if _REFUSAL.search(said) or (_BAD_KEY.search(said) and not limited):
        return ProviderRefused(
            f"The provider refused {model}: {quoted}\nCheck its key or login, and the account."
        )
    return Unavailable(f"The provider of {model} failed: {quoted}")
