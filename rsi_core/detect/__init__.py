"""Proposing a project's `verifier` and `setup` from its docs, its CI and its build files. Nothing is run."""

from collections.abc import Mapping
from dataclasses import dataclass

from rsi_core.detect import ci, compiled, docs, make, node, python, snippets
from rsi_core.detect.commands import Purpose
from rsi_core.detect.expansion import objection
from rsi_core.detect.findings import Codebase, Proposal, Toolchain, Unreadable
from rsi_core.detect.pairing import fit

__all__ = ["Codebase", "Detected", "Proposal", "detect", "fit"]

DETECTORS = (python.detect, node.detect, compiled.cargo, compiled.go, compiled.maven, compiled.gradle)
# Every proposal may cost a run of the tests, so the docs and the CI each get only so many.
_PER_SOURCE = 2


@dataclass(frozen=True)
class Detected:
    """The proposals, the best first."""

    verifiers: list[Proposal]
    setups: list[Proposal]
    notes: list[str]

    def options(self, given: Mapping[str, str]) -> tuple[list[Proposal], list[Proposal]]:
        """The setups and the verifiers to try. `given` holds the user's own, where an empty one means none."""

        def of(key: str, proposals: list[Proposal]) -> list[Proposal]:
            if key not in given:
                return proposals
            return [Proposal(given[key], "given", given=True)] if given[key] else []

        return of("setup", self.setups), of("verifier", self.verifiers)


def detect(code: Codebase, *, only_build_files: bool = False) -> Detected:
    folder, notes = code.folder, list[str]()
    written = [] if only_build_files else [docs.snippets(code), ci.snippets(code.root, notes)]
    sources = [[each for one in source for each in snippets.proposals(one, folder)] for source in written]
    sources.append(_from_build_files(code, notes))

    found: dict[Purpose, dict[str, Proposal]] = {"verifier": {}, "setup": {}}
    for source in sources:
        limits = {purpose: len(known) + _PER_SOURCE for purpose, known in found.items()}
        for purpose, proposal in source:
            if harmful := objection(proposal.command, folder):
                notes.append(f"`{proposal.command}` is not proposed, because it runs `{harmful}`.")
            elif len(found[purpose]) < limits[purpose]:
                found[purpose].setdefault(proposal.command.replace("npm run ", "npm "), proposal)
    return Detected([*found["verifier"].values()], [*found["setup"].values()], [*dict.fromkeys(notes)])


def _from_build_files(code: Codebase, notes: list[str]) -> list[tuple[Purpose, Proposal]]:
    toolchains: list[Toolchain] = []
    for detector in DETECTORS:
        try:
            toolchains += filter(None, [detector(code)])
        except Unreadable as error:
            notes.append(str(error))

    if not (by_make := make.verifier(code.folder)):
        # A toolchain without tests, such as a package.json that only holds a formatter, needs no setup.
        toolchains = [toolchain for toolchain in toolchains if toolchain.verifier] or toolchains
    found: list[tuple[Purpose, Proposal | None]] = [
        ("verifier", by_make),
        ("verifier", Proposal.all_of(toolchain.verifier for toolchain in toolchains)),
        ("setup", Proposal.all_of(toolchain.setup for toolchain in toolchains)),
    ]
    return [(purpose, proposal) for purpose, proposal in found if proposal]
