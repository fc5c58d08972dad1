"""A batch's report in the terminal, as CSV and as Markdown."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import click

from rsi_cli.bulk import changes
from rsi_cli.bulk.following import summary
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.batches import wording
from rsi_core.text import count, dollars, inert, one_line
from rsi_core.text.markdown import escaped, table
from rsi_core.text.words import natural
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
    "detected",
)
FRICTION_FIELDS = ("error", "repositories", "times", "repo", "run", "call", "said")
FINDING_FIELDS = ("repo", "ref", "result", "kind", "path", "line", "message", "hosts")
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
_GROUPS_SHOWN, _NAMES_SHOWN = 20, 5


def _repository_rows(report: Report) -> list[list[str]]:
    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:,.1f}".removesuffix(".0")

    def note(row: RepositoryView) -> str:
        outcome = row["outcome"] if report["has_candidates"] else ""
        pushed = wording.where(last) if (last := row["revert"] or row["adoption"]) and last["pr"] else ""
        return row["reason"] or "; ".join(filter(None, [outcome, pushed, wording.overruled(row)]))

    return [
        [
            _name(row),
            row["run"] or "-",
            "stopped" if row["result"] == "aborted" else row["result"],
            dollars(row["usd"]),
            *map(number, (row["turns"], row["tool_errors"], row["always_on"], row["harness_size"])),
            one_line(note(row), 160),
        ]
        for row in _in_order(report)
    ]


def _detections(report: Report) -> list[tuple[str, str]]:
    """What was detected, each with the repositories of which it is true. The most common comes first."""
    alike = defaultdict(list)
    for row in _in_order(report):
        if row["detected"]:
            alike[one_line(row["detected"]["note"], 600)].append(_name(row))
    return [(note, _some(names)) for note, names in sorted(alike.items(), key=lambda each: -len(each[1]))]


def _in_order(report: Report) -> list[RepositoryView]:
    return sorted(report["repositories"], key=lambda row: natural(_name(row)))


def _name(row: RepositoryView) -> str:
    return f"{row['repo']} at {row['ref']}" if row["ref"] else row["repo"]


def repository_rows(report: Report) -> list[Mapping[str, object]]:
    return [
        {**row, "detected": row["detected"] and row["detected"]["note"]} for row in report["repositories"]
    ]


def finding_rows(report: Report) -> list[Mapping[str, object]]:
    """A repository without a finding has one row too, so that one that errored does not pass for clean."""
    rows: list[Mapping[str, object]] = []
    for row in report["repositories"]:
        blank = {**dict.fromkeys(FINDING_FIELDS), **row, "message": row["reason"]}
        rows += [{**row, **each, "hosts": " ".join(each["hosts"])} for each in row["findings"] or ()] or [
            blank
        ]
    return rows


def _findings_of(row: RepositoryView) -> list[str]:
    found = (
        f"{each['path']}:{each['line']}: {each['kind']}: {each['message']}" for each in row["findings"] or ()
    )
    return [one_line(text, 400) for text in found] or [one_line(row["reason"] or "", 400)]


def show_lint(report: Report, *, whole: bool = False) -> None:
    """Unless it is `whole`, the table has only the repositories that could not be checked."""
    rows = [row for row in _in_order(report) if whole or row["outcome"] == "failed"]
    if rows:
        cells = ((_name(row), row["result"], "\n".join(_findings_of(row))) for row in rows)
        show_table(cells, ("repository", "result", "detail"))
        say()
    if groups := report["findings"]:
        say("Findings, by how many repositories have them:")
        show_table(
            (
                count(group["repositories"], "repo"),
                group["kind"],
                one_line(f"{group['path']}:{group['line']}: {group['message']}", 400)
                + f"\nin {_some(group['repos'])}",
            )
            for group in groups[:_GROUPS_SHOWN]
        )
        _say_more(len(groups))
        say()
    say(summary(report))


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _say_more(groups: int) -> None:
    if (more := groups - _GROUPS_SHOWN) > 0:
        say(f"The other formats of `rsi bulk report` have {more:,} more.")


def show(report: Report) -> None:
    if report["kind"] == "lint":
        show_lint(report, whole=True)
        return
    if report["kind"] == "apply":
        changes.show(report)
        return
    show_table(_repository_rows(report), _REPOSITORY_HEADER)
    if meaning := wording.WITHOUT_PROBES.get(report["kind"]):
        say(f"\n{meaning}\n\n{summary(report)}")
        return
    say(f"\n{wording.OF_PROBES}")
    if detections := _detections(report):
        say("\nWhere the settings lack a setup or a verifier:")
        for note, names in detections[:_GROUPS_SHOWN]:
            say(f"{names}\n  {note}")
        _say_more(len(detections))
    groups = report["friction"][:_GROUPS_SHOWN]
    if groups:
        say(f"\nFriction, by how many repositories it affects, of {report['probed']:,} probed:")
    else:
        say(f"\n{wording.no_friction(report['probed'])}")
    show_table(
        (
            count(group["repositories"], "repo"),
            count(group["times"], "time"),
            f"{group['error']}\nin {group['repo']} (run {group['run']}): {group['call']}\n{group['said']}".rstrip(),
        )
        for group in groups
    )
    _say_more(len(report["friction"]))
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
    if report["kind"] == "lint":
        groups = [(g["kind"], g["message"], g["repositories"], _some(g["repos"])) for g in report["findings"]]
        rows = [(_name(row), row["result"], each) for row in _in_order(report) for each in _findings_of(row)]
        say(f"\n## Findings\n\n{table(('kind', 'example', 'repositories', 'in'), groups)}")
        say(f"\n## Repositories\n\n{table(('repository', 'result', 'detail'), rows)}")
        return
    if report["kind"] == "apply":
        say(f"\n{table(changes.HEADER, changes.rows(report))}")
        return
    if report["kind"] not in wording.WITHOUT_PROBES:
        say(f"\n## Friction\n\n{table(('error', 'repositories', 'times', 'example', 'it said'), friction)}")
    if detections := _detections(report):
        say(f"\n## Repositories without settings\n\n{table(('commands', 'in'), detections)}")
    say(f"\n## Repositories\n\n{table(_REPOSITORY_HEADER, _repository_rows(report))}")
    if report["draft"]:
        say(f"\nTo draft one fix for the top friction, run `{report['draft']}`.")
