"""The facts that `rsi lint` reports. They follow from the project's files alone, and no host is started."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rsi_core.harness.finding import Finding, FindingView
from rsi_core.harness.layout import HostName
from rsi_core.harness.lint import duplicates, excluded, stale, unloaded
from rsi_core.harness.lint.repository import Repository
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.surface import Surface

# Rules in such a folder are written for the projects that are made from it.
_TEMPLATE = re.compile(r"(?i)(?:^|/)_*(?:templates?|scaffolds?|skeletons?|boilerplates?|starters?)/")


class Linted(NamedTuple):
    findings: list[FindingView]
    # Each host's harness without the files that its settings or an ignore file exclude.
    surfaces: list[Surface]


def check(
    surfaces: Sequence[Surface], hosts: Mapping[HostName, Predictor], repository: Repository, *, named: bool
) -> Linted:
    """Unless the hosts are `named` by the user, they are a guess, and a rules file that any loads is not hidden."""
    exclusions = {each.host: list(excluded.find(each, repository)) for each in surfaces}
    loaded = [_without(each, exclusions[each.host]) for each in surfaces]
    missing = {each.host: stale.names(each, repository) for each in loaded}
    written = repository.in_code(
        each.reference.name for own in missing.values() for each in own if each.reference.kind == "path"
    )
    found: dict[Finding, list[HostName]] = {}
    for whole, surface in zip(surfaces, loaded, strict=True):
        host = hosts[surface.host]
        for each in (
            *(stale.finding(each) for each in missing[surface.host] if each.reference.name not in written),
            *stale.broken_imports(surface, repository),
            *stale.dead_scopes(surface, repository),
            *exclusions[surface.host],
            *unloaded.dropped(surface),
            *unloaded.namesakes(host, surface),
            *unloaded.hidden(whole, [whole] if named else surfaces, repository),
            *unloaded.cut(surface, repository),
            *duplicates.find(host, surface),
        ):
            if _is_of_a_template(surface, each):
                continue
            holders = found.setdefault(each._replace(path=surface.real(each.path) or each.path), [])
            if surface.host not in holders:
                holders.append(surface.host)
    views = [
        FindingView(kind=each.kind, path=each.path, line=each.line, message=each.message, hosts=holders)
        for each, holders in sorted(found.items())
    ]
    return Linted(views, loaded)


def of_surface(host: Predictor, surface: Surface) -> list[Finding]:
    """The findings that need none of the project's other files."""
    found = (*unloaded.dropped(surface), *unloaded.namesakes(host, surface), *duplicates.find(host, surface))
    return [each for each in found if not _is_of_a_template(surface, each)]


def _is_of_a_template(surface: Surface, finding: Finding) -> bool:
    return bool(_TEMPLATE.search(finding.path)) and surface.component(finding.path) in ("nested", "import")


def _without(surface: Surface, exclusions: Sequence[Finding]) -> Surface:
    gone = {each.path for each in exclusions}
    kept = {path: file for path, file in surface.files.items() if path not in gone}
    return surface.model_copy(update={"files": kept})
