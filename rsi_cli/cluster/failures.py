"""What the user is told when the cluster cannot run."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from rsi_cli.cluster import paths
from rsi_core.errors import RsiError, Unreachable


def failure(cause: str, *, log: str = "", fix: str) -> RsiError:
    from rsi_cli.tools import disk  # Slow to import, and rarely needed.

    lines = (f"The local cluster cannot run: {cause}.", textwrap.indent(log.strip(), "    "), fix)
    message = "\n".join(filter(None, lines))
    return disk.full(paths.home(), message, variable="RSI_HOME") or Unreachable(message)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(str(error), fix=f"Check that {paths.home()} is writable.") from error
