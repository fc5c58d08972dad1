"""`rsi web`."""

import webbrowser

import click

from rsi_cli import cluster, output
from rsi_cli.api.client import Client
from rsi_cli.project import location


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the link.")
def web(no_open: bool) -> None:
    """Open the dashboard, signed in."""
    client, here = Client.connect(), location.find()
    # This can be run from anywhere, and a sandbox must not take the home folder for a checkout.
    handoff = cluster.handoff(here.root if here.in_git else None) if client.local else None
    request = {"secure": client.url.lower().startswith("https:"), "handoff": handoff}
    link = client.post("/web/links", request, repeatable=True)
    url = client.url.rstrip("/") + link["path"]
    output.result({"url": url, "seconds": link["seconds"]}, url)
    if not output.wants_json():
        output.progress(f"The link signs in once, within {link['seconds'] // 60} minutes.")
        if not (no_open or webbrowser.open(url)):
            output.progress("No browser was found. Open the link yourself.")
