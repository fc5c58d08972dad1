"""Choosing a project's `setup` and verifier among the proposals."""

from collections.abc import Mapping
from dataclasses import dataclass

from rsi_cli.detect import Detected, Proposal, detect, fit
from rsi_cli.detect.trying import NoSandbox, Search, Tried
from rsi_cli.project.location import Project
from rsi_core.errors import RsiError


@dataclass(frozen=True)
class Chosen:
    setup: Proposal | None
    verifier: Proposal | None
    tried: list[Tried]
    notes: list[str]


def choose(project: Project, given: Mapping[str, str], *, trying: bool, asking: bool) -> Chosen:
    """`given` holds the commands that the user has settled, where an empty one means none."""
    if given.keys() == {"setup", "verifier"}:
        return Chosen(None, None, [], [])
    detected, search = detect(project.folder, project.root), Search(project, asking)
    setups, verifiers = _options(detected, given)
    notes = detected.notes
    if trying and not all(proposal.given for proposal in (*setups, *verifiers)):
        try:
            setup, verifier = search.run(setups, verifiers)
        except NoSandbox:
            # The next command would run what is written here, and again without a sandbox.
            setups, verifiers = _options(detect(project.folder, project.root, only_build_files=True), given)
            notes.append(
                "There is no sandbox, so the proposals come from the build files alone and were not tried. To try "
                "those of the docs and CI without one, remove these from the settings and run `rsi init` on a terminal."
            )
        except RsiError as error:
            notes.append(f"The proposals are untried. {error}")
        else:
            return Chosen(setup, verifier, search.tried, notes + _warnings(search.tried, setup, verifier))
    setup, verifier = fit(next(iter(setups), None), next(iter(verifiers), None), project.folder)
    return Chosen(setup, verifier, search.tried, notes)


def _options(detected: Detected, given: Mapping[str, str]) -> tuple[list[Proposal], list[Proposal]]:
    def of(key: str, proposals: list[Proposal]) -> list[Proposal]:
        if key not in given:
            return proposals
        return [Proposal(given[key], "given", given=True)] if given[key] else []

    return of("setup", detected.setups), of("verifier", detected.verifiers)


def _warnings(tried: list[Tried], setup: Proposal | None, verifier: Proposal | None) -> list[str]:
    if verifier is None:
        return ["No verifier that was tried can pass."] if any(each["verifier"] for each in tried) else []
    pair = (setup and setup.command, verifier.command)
    ending = next(each["ending"] for each in tried if (each["setup"], each["verifier"]) == pair)
    if ending == "tests_failed":
        return ["Some tests fail today, so a probe passes only if its agent fixes them."]
    if ending == "failed":
        return [
            "The verifier fails today, and its output names no failing test. Check that a fix could make it pass."
        ]
    return []
