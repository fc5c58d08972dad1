"""The local cluster: a private Postgres, Redis, API and worker under one background supervisor.

Every command passes through here, so what only starting and stopping need is imported only then.
"""

from rsi_cli.cluster import build, notice
from rsi_cli.cluster.handoffs import handoff
from rsi_cli.cluster.notice import Address
from rsi_cli.cluster.paths import home
from rsi_cli.cluster.sandbox import has_consent, require_consent

__all__ = [
    "Address",
    "after_restart",
    "ensure",
    "handoff",
    "has_consent",
    "home",
    "require_consent",
    "running",
    "stop",
]


def running() -> Address | None:
    """Where the cluster answers, if it is up. Starts nothing."""
    posted = notice.read()
    return posted.address if posted else None


def ensure() -> Address:
    """Where the cluster answers, after starting it if need be."""
    notice.touch()
    posted = notice.read()
    if posted and posted.build == build.current():
        return posted.address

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
