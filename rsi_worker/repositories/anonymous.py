"""Fetching what a stranger's repository names: with no login, from public hosts and the repository's own."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from rsi_core.errors import Forbidden, RsiError
from rsi_core.networks import Allowed
from rsi_core.repositories import addresses
from rsi_core.text import advice
from rsi_worker.egress import Proxy
from rsi_worker.egress.routes import Routes
from rsi_worker.gateway.upstream import authorities
from rsi_worker.runtime.job import Job

_HTTPS_PORT = 443
# Many hosts answer 404 for a private repository. No further attempt changes any of these.
LOGIN_STATUSES = (401, 403, 404)
_GIT_WANTS_LOGIN = re.compile(
    r"could not read (Username|Password)|returned error: 403|repository '.*' not found"
)
NO_LOGIN = f"It is private or gone, and what a stranger's repository names gets no login. {advice.TRUST}"


@contextmanager
def proxy(job: Job, top: str) -> Iterator[str]:
    """The address of a filtering proxy. `top` is the run's repository, whose host the user has named."""
    home = addresses.parse(top)
    own = [(home.name, _HTTPS_PORT if home.scheme == "ssh" else int(home.port))] if home else []
    server = Proxy(Routes(Allowed().with_hosts(own), job.shell.proxies), authorities(job.shell))
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener, server:
            server.listen_on(listener)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    except RsiError as error:
        if server.refused:
            raise Forbidden(
                f"A stranger's repository may lead only to public hosts, and {server.refused[0]} is not one. "
                f"{advice.TRUST}"
            ) from None
        if _GIT_WANTS_LOGIN.search(str(error)):
            raise Forbidden(NO_LOGIN) from None
        raise
