"""What has changed since an earlier batch, in the terminal, as CSV and as Markdown."""

from rsi_cli.bulk.report import show_csv as show_rows
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.comparison import wording
from rsi_core.text.markdown import escaped, table
from rsi_core.wire.changes import Changes

_FIELDS = ("change", "subject", "repo", "what", "before", "before_of", "after", "after_of", "regression")
_UNCOMPARED = "Not compared"
_SHOWN = 20


def _sections(changes: Changes) -> dict[str, list[tuple[str, ...]]]:
    found: dict[str, list[tuple[str, ...]]] = {
        heading: [wording.row(change) for change in some]
        for heading, some in wording.sections(changes).items()
    }
    if uncompared := wording.uncompared(changes):
        found[_UNCOMPARED] = uncompared
    return found


def show(changes: Changes) -> None:
    for heading, rows in _sections(changes).items():
        say(f"{heading}:", bold=True)
        show_table(rows[:_SHOWN])
        say(f"The other formats have {len(rows) - _SHOWN:,} more.\n" if len(rows) > _SHOWN else "")
    say(wording.verdict(changes))


def show_markdown(changes: Changes) -> None:
    say(f"# Batch {changes['batch']} since {changes['since']}\n\n{escaped(wording.verdict(changes))}")
    for heading, rows in _sections(changes).items():
        header = ("repository", "why") if heading == _UNCOMPARED else wording.HEADER
        say(f"\n## {heading}\n\n{table(header, rows)}")


def show_csv(changes: Changes) -> None:
    unknown = (None, None)
    rows: list[tuple[object, ...]] = [
        (
            *(heading, change["subject"], change["repo"], change["what"]),
            *(change["before"] or unknown),
            *(change["after"] or unknown),
            change["regression"],
        )
        for heading in ("new", "worse", "fixed", "unclear")
        for change in changes[heading]
    ]
    rows += [
        ("uncompared", None, each["repo"], each["reason"], *unknown, *unknown, False)
        for each in changes["uncompared"]
    ]
    show_rows([dict(zip(_FIELDS, row, strict=True)) for row in rows], _FIELDS)
