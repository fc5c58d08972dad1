"""`rsi show` and `rsi diff`."""

import itertools
from urllib.parse import quote

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.render.review import show_diff
from rsi_cli.render.table import show_table
from rsi_core.errors import NotFound


@click.command()
@click.argument("run", required=False, shell_complete=lookup.complete_runs)
@click.argument("name", required=False, shell_complete=lookup.complete_evidence)
def show(run: str | None, name: str | None) -> None:
    """Show a run's digests, transcripts and editors' prompts.

    Alone it shows the reference digests and lists the rest. NAME is one from that list, such as
    ref0.transcript or inv0.mission. A probe's label alone means its digest. Default: the latest run.
    """
    if run and name is None and run[0].isalpha():
        run, name = None, run
    number = None if run is None else lookup.NUMBER(run, None, click.get_current_context())
    client = Client.connect()
    found = lookup.run(client, number)
    path = f"/runs/{found['run']}/evidence"
    if name:
        text = client.get(f"{path}/{quote(name, safe='')}")["text"]
        display = show_diff if name.endswith((".changes", ".work")) else say
        output.result({"run": found["run"], "name": name, "text": text}, lambda: display(text.rstrip("\n")))
        return
    names: list[str] = client.get(path)["names"]
    references = {f"{probe['label']}.digest" for probe in found["probes"] if probe["role"] == "reference"}
    wanted = [each for each in names if each in references]
    digests = {each: client.get(f"{path}/{each}")["text"] for each in wanted}

    def listing() -> None:
        for text in digests.values():
            say(f"{text}\n")
        if not names:
            ending = "" if found["state"] == "done" else " yet"
            say(f"Run {found['run']} has no evidence{': it was pruned' if found['pruned'] else ending}.")
            return
        say(f"Show any of these with `rsi show {found['run']} LABEL.KIND`:")
        groups = itertools.groupby((each.split(".", 1) for each in names), key=lambda pair: pair[0])
        show_table((label, ", ".join(kind for _, kind in pairs)) for label, pairs in groups)

    output.result({"run": found["run"], "names": names, "digests": digests}, listing)


@click.command()
@click.argument("label", required=False, shell_complete=lookup.complete_labels)
@options.run_option
def diff(label: str | None, run: int | None) -> None:
    """Show a candidate's diff. Default: the selected one of the latest run."""
    client = Client.connect()
    found = lookup.run(client, run, prefer="loop")
    if not (label := label or found["selected"]):
        raise NotFound(
            f"Run {found['run']} has selected no candidate. Name one, such as {[*found['candidates'], 'inv0'][0]}."
        )
    text = client.get(f"/runs/{found['run']}/candidates/{quote(label, safe='')}/diff")["diff"]
    output.result(
        {"run": found["run"], "label": label, "diff": text},
        lambda: show_diff(text) if text else output.progress(f"{label} changes nothing."),
    )
