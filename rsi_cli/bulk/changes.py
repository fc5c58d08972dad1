"""The report of a batch of `rsi bulk apply`."""

from rsi_cli.bulk.following import summary
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.batches.wording import where
from rsi_core.text import count, one_line
from rsi_core.wire.batches import Report

HEADER = ("repository", "run", "host", "result", "note")


def rows(report: Report) -> list[list[str]]:
    return [
        [
            f"{row['repo']} at {row['ref']}" if row["ref"] else row["repo"],
            row["run"] or "-",
            row["host"] or "-",
            row["outcome"],
            one_line(
                row["reason"] or (where(last) if (last := row["revert"] or row["adoption"]) else ""), 300
            ),
        ]
        for row in report["repositories"]
    ]


def show(report: Report) -> None:
    say(f"{report['task']}\n")
    show_table(rows(report), HEADER)
    if advice := trials_advice(report):
        say(f"\n{advice}")
    say(f"\n{summary(report)}")


def trials_advice(report: Report) -> str | None:
    if not (needed := [trial for row in report["repositories"] if (trial := row["needs_trial"])]):
        return None
    command = f"rsi bulk trial {report['batch']}{' --trust' if any(each['trust'] for each in needed) else ''}"
    trials = count(len(needed), "trial")
    return f"The gate requires {trials}. `{command}` forecasts the cost, and goes on with --max-usd."
