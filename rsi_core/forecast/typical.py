"""The effort that is assumed where a project has measured none."""

from rsi_core.forecast.records import Effort, Sample
from rsi_core.forecast.views import TYPICAL_TURNS, Work

_EFFORTS: dict[Work, Effort] = {
    # The rounded mean of the first 25 turns of two public pi sessions, which docs/reference/spending.md names.
    "probe": Effort(
        calls=TYPICAL_TURNS, cache_write=120_000, cache_read=1_000_000, output=20_000, seconds=360
    ),
    # These two are assumptions: an editor reads its mission and a few files, and a rewrite is one call.
    "editor": Effort(calls=4, cache_write=15_000, cache_read=30_000, output=3_000, seconds=60),
    "rewrite": Effort(calls=1, cache_write=4_000, output=500, seconds=15),
}
TYPICAL = {work: Sample(basis="typical", size=0, effort=effort) for work, effort in _EFFORTS.items()}
