"""`rsi init`: write a project's first settings."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.ci import workflow
from rsi_cli.commands import options
from rsi_cli.detect.choosing import choose
from rsi_cli.extension import copies
from rsi_cli.extension.offering import offer
from rsi_cli.project import host, layers, location, settings_edit
from rsi_cli.project.location import Project
from rsi_cli.runs import cap_proposal
from rsi_core.detect import Proposal
from rsi_core.settings.files import SettingsFile
from rsi_core.settings.schema import Layer, resolve
from rsi_hosts.choice import stated

NO_COMMAND = "none"
QUESTIONS = {
    "verifier": "The command that tells whether the agent's work is right",
    "setup": "The command that installs dependencies in a fresh copy of the project",
}


@dataclass(frozen=True)
class Choice:
    value: object
    reason: str
    # On a terminal, the user is asked to confirm a guess.
    guessed: bool = False


@click.command()
@click.option("--verifier", metavar="COMMAND", help=f"{QUESTIONS['verifier']}. Empty for none.")
@click.option("--setup", metavar="COMMAND", help=f"{QUESTIONS['setup']}. Empty for none.")
@click.option("--here", is_flag=True, help="Make this folder of a monorepo a project of its own.")
@options.host
@click.option(
    "--extension/--no-extension",
    default=None,
    help="Whether to add /rsi, if the agent takes extensions. Default: ask.",
)
@click.option(
    "--skill/--no-skill", default=None, help="Whether to give the agent a skill that runs rsi. Default: ask."
)
@click.option("--yes", "-y", is_flag=True, help="Accept the proposals without asking.")
@click.option("--no-try", is_flag=True, help="Take the first proposals without running them.")
@click.option("--ci", is_flag=True, help="Also write a GitHub Actions workflow that lints and tries changes.")
def init(
    verifier: str | None,
    setup: str | None,
    here: bool,
    yes: bool,
    no_try: bool,
    ci: bool,
    **wanted: bool | None,
) -> None:
    """Write this project's settings.

    It proposes a verifier and a setup command from the project's docs, CI and build files, and tries them in a fresh
    copy. It also proposes a maxUsd that covers a loop on your model. A value that is already set is kept, unless a
    flag gives another.
    """
    found = location.find()
    folder = Path.cwd() if here else found.folder
    target = Project(found.root if found.in_git else folder, folder, found.in_git)
    workflow_file = workflow.place(target) if ci else None
    # A new part of a monorepo has little to go by yet.
    chooser = target if target.own_files.is_set_up else found
    target = target.on(chooser.host)
    file, own = target.own_files.to_edit(target.host), layers.of_project(target)
    team = resolve(own).settings.hosts
    current = {key: value for layer in own for key, value in layer.values.items()}

    asking = not yes and not output.wants_json() and sys.stdin.isatty() and sys.stdout.isatty()
    flags = {"verifier": verifier, "setup": setup}
    given = {key: choice for key, flag in flags.items() if (choice := _given(flag, current.get(key)))}
    chosen = choose(
        target,
        {key: str(choice.value or "") for key, choice in given.items()},
        trying=not no_try,
        asking=asking,
    )
    choices = {
        **({"host": saved} if (saved := _host(target, file, chooser, current)) else {}),
        "verifier": given.get("verifier")
        or _proposed(chosen.verifier, any(each["verifier"] for each in chosen.tried)),
        "setup": given.get("setup") or _proposed(chosen.setup, any(each["setup"] for each in chosen.tried)),
        "maxRunMinutes": (
            Choice(current["maxRunMinutes"], "already set, for trials too")
            if "maxRunMinutes" in current
            else Choice(None, "a loop and a trial each have a default that fits")
        ),
    }
    if asking:
        choices |= {key: _ask(key, choice) for key, choice in choices.items() if choice.guessed}
    if "maxUsd" in current:
        choices["maxUsd"] = Choice(current["maxUsd"], "already set")
    elif no_try:
        choices["maxUsd"] = Choice(None, "--no-try makes no forecast")
    else:
        cap = cap_proposal.propose(target, asking=asking)
        choices["maxUsd"] = Choice(cap.usd, cap.reason)

    changes = {key: choice.value for key, choice in choices.items() if choice.value != current.get(key)}
    # Even empty settings mark the folder as a project that has been set up.
    if written := bool(changes) or not file.has_settings():
        resolve([Layer(source="rsi init", values=changes)])
        settings_edit.update(file, changes)

    added = copies.of(target.host, team)
    notes = chosen.notes + _warnings(file, choices) + offer(added, wanted, target.folder, asking)
    if wanted["extension"] and not any(copy.kind == "extension" for copy in added):
        notes.append(f"rsi has no extension for {target.host}. `rsi init --skill` adds a skill instead.")
    if workflow_file:
        # A fresh `Project` sees the settings that were just written.
        workflow_file, remarks = workflow.write(target.on(target.host), workflow_file)
        notes += remarks
    paths = {
        copy.kind: str(copy.path) for copy in added if copy.host == target.host and copy.state == "current"
    }
    data = {
        "path": str(file.path),
        "host": target.host,
        "changed": list(changes),
        "settings": {key: choice.value for key, choice in choices.items()},
        "reasons": {key: choice.reason for key, choice in choices.items()},
        "tried": chosen.tried,
        "notes": notes,
        "extension": paths.get("extension"),
        "skill": paths.get("skill"),
        "workflow": workflow_file and str(workflow_file),
        "next": "rsi doctor",
    }
    headline = f"Wrote {file.path}" if written else f"Nothing to change in {file.path}"
    output.result(data, lambda: _show(headline, choices, notes))


def _host(target: Project, file: SettingsFile, chooser: Project, current: dict[str, Any]) -> Choice | None:
    """The host is saved so that a clone, which has no sessions and no runs, gets the same one."""
    flag, settled = host.state().flag, stated(target.own_files) or file.host
    if flag and flag != settled:
        return Choice(flag, "given by flag")
    if settled:
        return Choice(current["host"], "already set") if current.get("host") else None
    # With `hosts`, each member of the team gets the one that they use.
    if current.get("hosts") or chooser.host_choice.by_default:
        return None
    return Choice(target.host, chooser.host_choice.reason or "it is the one in use")


def _given(flag: str | None, current: str | None) -> Choice | None:
    if flag is not None:
        return Choice(flag.strip() or None, "given by flag")
    return Choice(current, "already set") if current and current.strip() else None


def _proposed(proposal: Proposal | None, tried: bool) -> Choice:
    if proposal:
        return Choice(proposal.command, proposal.reason, guessed=True)
    return Choice(None, "found none that works" if tried else "found nothing to propose", guessed=True)


def _ask(key: str, choice: Choice) -> Choice:
    proposed = str(choice.value or NO_COMMAND)
    output.say(f"{QUESTIONS[key]}:\n  {proposed}  ({choice.reason})")
    question = f"{key} (Enter accepts it; or type another, or '{NO_COMMAND}')"
    answer = click.prompt(question, default="", show_default=False).strip()
    output.say()
    return Choice(None if answer == NO_COMMAND else answer, "your choice") if answer else choice


def _warnings(file: SettingsFile, choices: dict[str, Choice]) -> list[str]:
    notes = []
    if choices["verifier"].value is None:
        notes.append("With no verifier, probes are unverified. Set one with: rsi init --verifier COMMAND")
    if file.host is None:
        return notes
    try:
        json.loads(file.path.read_bytes())
    except ValueError:
        notes.append(
            f"{file.path.parent.name}/{file.path.name} has comments, trailing commas or other things that plain "
            f"JSON lacks. rsi reads them, but {file.host} then ignores its own settings in that file."
        )
    return notes


def _show(headline: str, choices: dict[str, Choice], notes: list[str]) -> None:
    output.say(headline)
    for key, choice in choices.items():
        absent = NO_COMMAND if key in QUESTIONS else "not set"
        output.say(f"  {key:<14} {choice.value or absent}  ({choice.reason})")
    for note in notes:
        output.say(f"note: {note}")
