"""`rsi bulk lint`."""

import click

from rsi_cli import output
from rsi_cli.bulk import following, linting
from rsi_cli.bulk import report as reports
from rsi_cli.commands import options
from rsi_cli.commands.bulk.batch import conclude, exit_code, follow_or_stop


@click.command()
@click.argument("file")
@options.host_of_each
@options.detach
def lint(file: str, detach: bool) -> None:
    """Run `rsi lint` on each repository of a list. Calls no model.

    It exits 3 with findings, or else 1 if a repository could not be checked.
    """
    client, batch = linting.submit(file)
    if detach:
        conclude(batch)
        return
    report = following.report(client, follow_or_stop(client, batch))
    output.result(report, lambda: reports.show_lint(report))
    click.get_current_context().exit(exit_code(report))
