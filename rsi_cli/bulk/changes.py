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
    if not (needed := sum(bool(row["needs_trial"]) for row in report["repositories"])):
        return None
    trials, command = count(needed, "trial"), _trials_command(report)
    return f"The gate requires {trials}. `{command}` forecasts the cost, and goes on with --max-usd."


def next_command(report: Report) -> str:
    """`rsi bulk adopt` gets nowhere while the gate holds back all that is pending."""
    pending = [row for row in report["repositories"] if row["pending"]]
    is_stuck = all(row["reason"] for row in pending) and any(row["needs_trial"] for row in pending)
    return _trials_command(report) if is_stuck else report["next"]


def _trials_command(report: Report) -> str:
    trust = any(trial["trust"] for row in report["repositories"] if (trial := row["needs_trial"]))
    return f"rsi bulk trial {report['batch']}{' --trust' if trust else ''}"
