"""The local cluster: a private Postgres, Redis, API and worker under one background supervisor.

Every command imports this module, so it imports the code for starting and stopping only when that is needed.
"""

from rsi_cli.cluster import address_file, build
from rsi_cli.cluster.address_file import Address
from rsi_cli.cluster.handoffs import handoff
from rsi_cli.cluster.paths import home
from rsi_cli.cluster.sandbox import has_consent, require_consent, sandbox_remedy

__all__ = [
    "Address",
    "after_restart",
    "ensure",
    "handoff",
    "has_consent",
    "home",
    "require_consent",
    "running",
    "sandbox_remedy",
    "stop",
]


def running() -> Address | None:
    """Where the cluster answers, if it is up. Starts nothing."""
    found = address_file.read()
    return found.address if found else None


def ensure() -> Address:
    """Where the cluster answers, after starting it if need be."""
    address_file.touch()
    found = address_file.read()
    if found and found.build == build.current():
        return found.address

    from rsi_cli.cluster import control

    return control.start()


def after_restart() -> Address | None:
    """Where the cluster answers once any start or stop in progress has ended. Starts nothing."""
    from rsi_cli.cluster import control

    with control.start_lock():
        return running()


def stop() -> bool:
    """End every process of the cluster and keep its data. Says whether there was any."""
    from rsi_cli.cluster import control

    return control.stop()
