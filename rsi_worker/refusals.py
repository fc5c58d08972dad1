"""Telling, from a provider's words, whether another try can help."""

import re

from rsi_core.errors import Exhausted, ProviderRefused, RsiError, Unavailable

_EXHAUSTION = re.compile(
    r"(?i)insufficient.(quota|balance|credit)|credit balance|usage.?limit|allowance|out of (extra )?usage"
)
_RATE_LIMIT = re.compile(r"(?i)\b429\b|rate.?limit")
_REFUSAL = re.compile(r"(?i)^\D{0,40}\b40[1-4]\b|api.?key|unauthori[sz]ed")


def is_exhaustion(said: str) -> bool:
    return bool(_EXHAUSTION.search(said))


def exhausted(model: str, said: str) -> str:
    return f"The allowance for {model} is used up: {said}\nResume the run when there is more."


def explain(model: str, said: str, subscription: bool) -> RsiError:
    # A subscription's allowance ends with an ordinary 429, and returns only after hours.
    if is_exhaustion(said) or (subscription and _RATE_LIMIT.search(said)):
        return Exhausted(exhausted(model, said))
    if _REFUSAL.search(said):
        return ProviderRefused(
            f"The provider refused {model}: {said}\nCheck its key or login, and the account."
        )
    return Unavailable(f"The provider of {model} failed: {said}")
