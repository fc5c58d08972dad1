"""`rsi bulk`."""

import click

from rsi_cli.commands.bulk import adopt, apply, control, draft, lint, report, start, trial


@click.group(
    commands=[
        start.probe,
        start.start,
        start.suite,
        start.evolve,
        lint.lint,
        control.status,
        control.stop,
        control.retry,
        report.report,
        draft.draft,
        adopt.adopt,
        apply.apply,
        trial.trial,
        apply.revert,
    ]
)
def bulk() -> None:
    """Probe, search or change many repositories at once."""
