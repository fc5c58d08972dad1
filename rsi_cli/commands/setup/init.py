"""`rsi init`: write a project's first settings."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from rsi_cli import extension, output
from rsi_cli.detect import Proposal
from rsi_cli.detect.choosing import choose
from rsi_cli.project import location, settings_edit
from rsi_cli.runs import cap_proposal
from rsi_core.harness.layout import HostName
from rsi_core.settings.files import read_rsi_object
from rsi_core.settings.schema import Layer, resolve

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
@click.option(
    "--extension/--no-extension",
    "with_extension",
    default=None,
    help="Whether to add /rsi to the agent. Default: ask.",
)
@click.option("--yes", "-y", is_flag=True, help="Accept the proposals without asking.")
@click.option("--no-try", is_flag=True, help="Take the first proposals without running them.")
def init(
    verifier: str | None, setup: str | None, here: bool, with_extension: bool | None, yes: bool, no_try: bool
) -> None:
    """Write this project's settings.

    It proposes a verifier and a setup command from the project's docs, CI and build files, and tries them in a fresh
    copy. It also proposes a maxUsd that covers a loop on your model. A value that is already set is kept, unless a
    flag gives another.
    """
    found = location.find()
    folder = Path.cwd() if here else found.folder
    path = folder / found.layout.settings
    stored = read_rsi_object(path)
    current = stored or {}
    resolve([Layer(source=str(path), values=current)])

    asking = not yes and not output.wants_json() and sys.stdin.isatty() and sys.stdout.isatty()
    flags = {"verifier": verifier, "setup": setup}
    given = {key: choice for key, flag in flags.items() if (choice := _given(flag, current.get(key)))}
    target = location.Project(found.root if found.in_git else folder, folder, found.in_git)
    chosen = choose(
        target,
        {key: str(choice.value or "") for key, choice in given.items()},
        trying=not no_try,
        asking=asking,
    )
    choices = {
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
    # Even an empty `rsi` object marks the folder as a project that has been set up.
    if written := bool(changes) or stored is None:
        resolve([Layer(source="rsi init", values=changes)])
        settings_edit.update(path, changes)

    notes = chosen.notes + _warnings(path, choices, found.host) + _extend(found.host, with_extension, asking)
    data = {
        "path": str(path),
        "changed": list(changes),
        "settings": {key: choice.value for key, choice in choices.items()},
        "reasons": {key: choice.reason for key, choice in choices.items()},
        "tried": chosen.tried,
        "notes": notes,
        "extension": str(copy.path)
        if (copy := extension.of(found.host)) and copy.state == "current"
        else None,
        "next": "rsi doctor",
    }
    headline = f"Wrote {path}" if written else f"Nothing to change in {path}"
    output.result(data, lambda: _show(headline, choices, notes))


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


def _extend(host: HostName, wanted: bool | None, asking: bool) -> list[str]:
    """The agent folder is outside the project, so --yes does not allow writing there. An outdated copy is renewed."""
    if (copy := extension.of(host)) is None:
        return [f"rsi has no /rsi command for {host}."] if wanted else []
    state, path = copy.state, copy.path
    if wanted is False or state == "current":
        return []
    question = f"Add the /rsi command to {host}, for all your projects? That writes {path}"
    if wanted or state == "stale" or (asking and state == "absent" and click.confirm(question)):
        copy.install()
        return [f"Wrote {path}: {host} has /rsi from its next start."]
    return [] if asking else [f"`rsi init --extension` adds the /rsi command to {host}."]


def _warnings(path: Path, choices: dict[str, Choice], host: HostName) -> list[str]:
    notes = []
    if choices["verifier"].value is None:
        notes.append("With no verifier, probes are unverified. Set one with: rsi init --verifier COMMAND")
    try:
        json.loads(path.read_bytes())
    except ValueError:
        notes.append(
            f"{path.parent.name}/{path.name} has comments, trailing commas or other things that plain JSON lacks. "
            f"rsi reads them, but {host} then ignores its own settings in that file."
        )
    return notes


def _show(headline: str, choices: dict[str, Choice], notes: list[str]) -> None:
    output.say(headline)
    for key, choice in choices.items():
        absent = NO_COMMAND if key in QUESTIONS else "not set"
        output.say(f"  {key:<14} {choice.value or absent}  ({choice.reason})")
    for note in notes:
        output.say(f"note: {note}")
