"""The report of a batch of `rsi bulk apply`."""

from rsi_cli.bulk.following import summary
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.batches.wording import where
from rsi_core.text import one_line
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
    say(f"\n{summary(report)}")
