"""The order in which proposals are tried, the best first, until a `setup` and a verifier work together."""

from collections.abc import Callable, Sequence

from rsi_core.detect.findings import Codebase, Proposal
from rsi_core.detect.pairing import fit
from rsi_core.errors import SetupFailed

Pair = tuple[Proposal | None, Proposal | None]


def search(
    setups: Sequence[Proposal],
    verifiers: Sequence[Proposal],
    code: Codebase,
    attempt: Callable[[Proposal | None, Proposal | None], str],
) -> Pair:
    """The setup and the verifier to use. Either is None if none works. `attempt` returns a tryout's `ending`."""
    left, unclear = list(setups), None
    installed = None
    # Without a verifier to try, a setup is tried alone.
    to_try: Sequence[Proposal | None] = verifiers or (None,)
    for verifier in to_try:
        for setup in [*left, None]:
            if setup is None and (left or verifier is None):
                break
            pair = fit(setup, verifier, code)
            ending = attempt(*pair)
            if ending in ("passed", "tests_failed"):
                return pair
            if setup and ending == "setup_failed":
                if setup.given:
                    raise SetupFailed(f'The setup `{setup.command}` fails. Fix "setup" in the settings.')
                left.remove(setup)
                continue
            installed = installed or fit(setup, None, code)[0]
            # If every setup has failed, that is the likely reason for this failure too.
            if ending == "failed" and (setup or not setups):
                unclear = unclear or pair
            if ending == "killed":
                break
    return unclear or (installed, None)
