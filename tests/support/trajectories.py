"""Trajectories for tests, written as the calls that pi would make."""

from rsi_core.trajectory import Action
from rsi_hosts.pi_family import tools


def action(tool, args, output, failed=False, number=1):
    """A call with no `output` never returned."""
    result = None if output is None else tools.result("id", tool, output, failed)
    return Action(number, tools.call("id", tool, args), result=result)


def actions(*calls):
    return [action(*call, number=number) for number, call in enumerate(calls, 1)]
