"""Proposing a project's `verifier` and `setup` from its build files. Nothing in the project is run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rsi_cli.detect import compiled, make, node, python
from rsi_cli.detect.findings import Proposal, Toolchain, Unreadable

__all__ = ["Detected", "Proposal", "detect"]

DETECTORS = (python.detect, node.detect, compiled.cargo, compiled.go, compiled.maven, compiled.gradle)


@dataclass(frozen=True)
class Detected:
    verifier: Proposal | None
    setup: Proposal | None
    notes: list[str]


def detect(folder: Path, root: Path) -> Detected:
    """Commands to run in `folder`. A workspace that it belongs to is looked for as far up as `root`."""
    toolchains: list[Toolchain] = []
    notes = []
    for detector in DETECTORS:
        try:
            toolchains += filter(None, [detector(folder, root)])
        except Unreadable as error:
            notes.append(str(error))

    if verifier := make.verifier(folder):
        prefix = "".join(toolchain.activate for toolchain in toolchains)
        verifier = Proposal(prefix + verifier.command, verifier.reason)
    else:
        # A toolchain without tests, such as a package.json that only holds a formatter, needs no setup.
        toolchains = [toolchain for toolchain in toolchains if toolchain.verifier] or toolchains
        verifier = _all_of(toolchain.verifier for toolchain in toolchains)
    return Detected(verifier, _all_of(toolchain.setup for toolchain in toolchains), notes)


def _all_of(proposals: Iterable[Proposal | None]) -> Proposal | None:
    found = list(filter(None, proposals))
    if not found:
        return None
    return Proposal(" && ".join(each.command for each in found), "; ".join(each.reason for each in found))
