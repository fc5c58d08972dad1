"""A batch's report in the terminal, as CSV and as Markdown."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

import click

from rsi_cli.bulk.following import summary
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.text import count, dollars, inert, one_line
from rsi_core.text.markdown import escaped, table
from rsi_core.wire.batches import Report, RepositoryView

REPOSITORY_FIELDS = (
    "repo",
    "ref",
    "run",
    "result",
    "outcome",
    "usd",
    "turns",
    "tool_errors",
    "always_on",
    "harness_size",
    "reason",
)
FRICTION_FIELDS = ("error", "repositories", "times", "repo", "run", "call", "said")
_REPOSITORY_HEADER = (
    "repository",
    "run",
    "result",
    "cost",
    "turns",
    "tool errors",
    "always-on",
    "harness",
    "note",
)
_FRICTION_SHOWN = 20


def overruled(row: RepositoryView) -> str:
    return f"overruled without --trust: {', '.join(row['overruled'])}" if row["overruled"] else ""


def _repository_rows(report: Report) -> list[list[str]]:
    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:,.1f}".removesuffix(".0")

    def note(row: RepositoryView) -> str:
        outcome = row["outcome"] if report["has_candidates"] else ""
        return row["reason"] or "; ".join(filter(None, [outcome, overruled(row)]))

    return [
        [
            f"{row['repo']} at {row['ref']}" if row["ref"] else row["repo"],
            row["run"] or "-",
            row["result"],
            dollars(row["usd"]),
            *map(number, (row["turns"], row["tool_errors"], row["always_on"], row["harness_size"])),
            one_line(note(row), 160),
        ]
        for row in report["repositories"]
    ]


def show(report: Report) -> None:
    show_table(_repository_rows(report), _REPOSITORY_HEADER)
    say("\nThe result is the verifier's, after the agent's work. It is errored if the run itself failed.")
    groups = report["friction"][:_FRICTION_SHOWN]
    say("\nFriction, by how many repositories it affects:" if groups else "\nNo probe met a tool error.")
    show_table(
        (
            count(group["repositories"], "repo"),
            count(group["times"], "time"),
            f"{group['error']}\nin {group['repo']} (run {group['run']}): {group['call']}\n{group['said']}".rstrip(),
        )
        for group in groups
    )
    if (more := len(report["friction"]) - _FRICTION_SHOWN) > 0:
        say(f"The other formats have {more:,} more.")
    say(f"\n{summary(report)}")


def show_csv(rows: Sequence[Mapping[str, object]], fields: Sequence[str]) -> None:
    def cell(field: str, value: object) -> object:
        """A spreadsheet runs a cell that begins like a formula, and takes a ref such as 1.10 for a number."""
        if not isinstance(value, str) or field == "run":
            return value
        is_misread = field == "ref" or re.match(r"\s*[=+\-@＝＋－＠]|\t|\s*\d", value)
        return f"'{inert(value)}" if is_misread else inert(value)

    text = io.StringIO()
    csv.writer(text).writerows([fields, *([cell(field, row[field]) for field in fields] for row in rows)])
    # Without a byte-order mark, Excel reads UTF-8 as the machine's own code page.
    click.echo(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"), nl=False)


def show_markdown(report: Report) -> None:
    friction = [
        (g["error"], g["repositories"], g["times"], f"{g['repo']}: {g['call']}", g["said"])
        for g in report["friction"]
    ]
    say(f"# Batch {report['batch']}\n\n{escaped(report['task'])}\n\n{escaped(summary(report))}")
    say(f"\n## Friction\n\n{table(('error', 'repositories', 'times', 'example', 'it said'), friction)}")
    say(f"\n## Repositories\n\n{table(_REPOSITORY_HEADER, _repository_rows(report))}")
