"""Options that several commands share."""

import click

from rsi_cli import lookup

run_argument = click.argument("run", type=lookup.NUMBER, required=False, shell_complete=lookup.complete_runs)
run_option = click.option(
    "--run", type=lookup.NUMBER, shell_complete=lookup.complete_runs, help="Which run. Default: the latest."
)
max_usd = click.option("--max-usd", type=float, help="End the run when it has spent this many dollars.")
max_minutes = click.option("--max-minutes", type=float, help="End the run when it has worked this long.")
detach = click.option("--detach", is_flag=True, help="Return at once, and leave the run to the cluster.")
queue = click.option("--queue", is_flag=True, help="If the project is locked, wait for it.")
yes = click.option("--yes", is_flag=True, help="Adopt without asking.")
force = click.option("--force", is_flag=True, help="Go on although the working tree has uncommitted changes.")
