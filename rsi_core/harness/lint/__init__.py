"""The facts that `rsi lint` reports. They follow from the project's files alone, and no host is started."""

from collections.abc import Mapping, Sequence

from rsi_core.harness.layout import HostName
from rsi_core.harness.lint import duplicates, stale, unloaded
from rsi_core.harness.lint.finding import Finding
from rsi_core.harness.lint.stale import Repository
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.surface import Surface


def findings(
    surfaces: Sequence[Surface], hosts: Mapping[HostName, Predictor], repository: Repository, *, named: bool
) -> dict[Finding, list[HostName]]:
    """Each finding, at the file that holds the bytes, with the hosts that it is true of.

    Unless the hosts are `named` by the user, they are a guess, and a rules file that any of them loads is not hidden.
    """
    found: dict[Finding, list[HostName]] = {}
    for surface in surfaces:
        host = hosts[surface.host]
        for each in (
            *stale.find(surface, repository),
            *unloaded.dropped(surface),
            *unloaded.namesakes(host, surface),
            *unloaded.hidden(surface, [surface] if named else surfaces, repository),
            *unloaded.cut(surface, repository),
            *duplicates.find(host, surface),
        ):
            holders = found.setdefault(each._replace(path=surface.real(each.path) or each.path), [])
            if surface.host not in holders:
                holders.append(surface.host)
    return dict(sorted(found.items()))
