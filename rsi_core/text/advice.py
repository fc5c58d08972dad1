"""Advice that needs a terminal, in text that is stored or quoted before anyone knows who will read it.

Notes, reasons and caveats hold the terminal's words. A page exchanges them with `on_page`.
"""

import re
from functools import cache

# The page's words, by the terminal's.
PAIRS: dict[str, str] = {}


def _advice(terminal: str, page: str) -> str:
    """A `{field}` stands for anything but a backtick. One named `trial` is a whole command of `rsi trial`."""
    PAIRS[terminal] = page
    return terminal


TRUST = _advice(
    "If you trust the repository, start the run again with --trust.",
    'If you trust the repository, ask for a run with "Trust this repository" ticked.',
)
TRUST_LIFTS = _advice("--trust lifts that", "trusting it lifts that")
WITHOUT_TRUST = _advice("overruled without --trust", "overruled, since it is not trusted")
TRUST_CHECKS = _advice("only --trust checks", "only a run that trusts it checks")
OTHER_HOST = _advice("--host names another", 'the setting "host" names another')
TWO_MODELS = _advice(
    "Name the candidate with --model, and the baseline with --against-model.", "Name two different models."
)

PROPOSE_VERIFIER = _advice("`rsi init` proposes one", 'the setting "verifier" names one')
VERIFIER_LOG = _advice("`rsi show {run} untouched.verifier`", "its log is in the evidence, under untouched")
MORE_FRICTION = _advice("; `rsi report` lists the worst", "")
MEND_TESTS = _advice(
    "If the tests lack something, install it with `rsi init --setup COMMAND`. Otherwise fix or skip those that "
    "fail and commit that, or leave them out of the command, which `rsi init --verifier COMMAND` sets.",
    'If the tests lack something, have the setting "setup" install it. Otherwise fix or skip those that '
    'fail and commit that, or leave them out of the setting "verifier".',
)

FIRST_TASKS = _advice(
    "`rsi suite mine` makes one from the project's history, and `rsi suite make` from its code.",
    "One can be made from the project's history or its code.",
)
PUSH_SUITE = _advice(
    "In a checkout of it, run `rsi suite make` or `rsi suite mine`, and push the suite",
    "Someone must make one in a checkout, and push its file",
)
MORE_TASKS = _advice("`rsi suite make` and `rsi suite mine` add others.", "Add more tasks to the suite.")
CHECK_SUITE = _advice("Run `rsi suite check`.", "Check that the suite's tasks can be passed.")
CHECK_TASKS = _advice("Check its tasks with `rsi suite check`", "Check its tasks")

NEEDS_TRIAL = _advice("Run `{trial}`.", "It can be approved once a trial has shown that.")
SETTLE = _advice("To settle it, run `{trial}`.", "To settle it, continue its trial.")
DECLINE_AND_PRUNE = _advice("Run `rsi decline {run}` and prune", "Decline the run and prune")
KEEP_PARTS = _advice(
    "put parts back with `rsi adopt --run {run} --keep PATH:LINE`", "choose parts to keep in the review"
)
REOPEN = _advice(
    "Reopen it, or lift that with `rsi revert {adoption} --gone`.", "Reopen it if the change is wanted."
)
FOLLOW_PUSH = _advice("`rsi ledger` shows what it finds", "the project's history shows what it finds")

TAKE_OVER = _advice(
    "`rsi schedule resume s{schedule}` puts yours in its place.", "Someone must take the schedule over."
)
OWN_CRONTAB = _advice(
    "Use a shared cluster with `rsi login`, or call `rsi bulk` from your own crontab.",
    "Use a shared cluster, or start batches from your own crontab.",
)

RAISE_CAP = _advice("after an admin's `rsi admin {command}`", "once an admin has raised that cap")
FREE_SPACE = _advice(
    "A maintainer frees space with `rsi storage --keep-runs N`, which deletes the evidence of older runs. "
    "An admin raises the quota with `rsi admin team set {team} --storage-mb N`.",
    "Ask a maintainer to free space, or an admin to raise the quota.",
)
ALLOW_GIT_HOST = _advice(
    "An admin can allow it with `rsi admin team set TEAM --git-hosts {hosts}`.", "An admin can allow it."
)
ALLOW_SETUP = _advice("An admin can allow more with RSI_SETUP_ALLOW.", "An admin can allow more.")
ALLOW_OTHER_HOSTS = _advice(
    "Other hosts also need an admin's RSI_SETUP_ALLOW.", "An admin must also allow other hosts."
)
ALLOW_NETWORK = _advice(
    "ask an admin to start workers with RSI_ALLOW_NETWORK=1.", "ask an admin to allow the network."
)


@cache
def _pattern(terminal: str) -> re.Pattern[str]:
    literal = re.escape(terminal).replace(r"\{trial\}", "rsi trial [^`]+")
    return re.compile(re.sub(r"\\\{\w+\\\}", "[^`]+", literal))


def on_page(text: str) -> str:
    for terminal, page in PAIRS.items():
        text = _pattern(terminal).sub(page, text)
    return text
