"""Choosing a project's `setup` and verifier among the proposals."""

from collections.abc import Mapping
from dataclasses import dataclass

from rsi_cli.detect import codebase
from rsi_cli.detect.trying import NoSandbox, Search, Tried
from rsi_cli.project.location import Project
from rsi_core.detect import Proposal, detect, fit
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
    code = codebase.of(project.folder, project.root)
    detected, search = detect(code), Search(project, code, asking)
    setups, verifiers = detected.options(given)
    notes = detected.notes
    if trying and not all(proposal.given for proposal in (*setups, *verifiers)):
        try:
            setup, verifier = search.run(setups, verifiers)
        except NoSandbox as error:
            # The next command would run what is written here, and again without a sandbox.
            setups, verifiers = detect(code, only_build_files=True).options(given)
            remedy = str(error) or (
                "To try those of the docs and CI without one, remove these from the settings and run `rsi init` "
                "on a terminal."
            )
            notes.append(
                f"There is no sandbox, so the proposals come from the build files alone and were not tried. {remedy}"
            )
        except RsiError as error:
            notes.append(f"The proposals are untried. {error}")
        else:
            return Chosen(setup, verifier, search.tried, notes + _warnings(search.tried, setup, verifier))
    setup, verifier = fit(next(iter(setups), None), next(iter(verifiers), None), code)
    return Chosen(setup, verifier, search.tried, notes)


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
