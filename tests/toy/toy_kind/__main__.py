"""`python -m toy_kind RULE` submits a run from the project that it stands in, and waits for its end."""

import sys

from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from toy_kind import DictateRun

request = Request(
    DictateRun, "Take a note.", force=True, calls_no_model=True, extras=lambda _: {"rule": sys.argv[1]}
)
following.follow_to_end(*submit(request))
