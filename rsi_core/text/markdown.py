"""Writing Markdown, with untrusted text escaped."""

import re
from collections.abc import Sequence

from rsi_core.text import inert

# What begins a mention, a reference to an issue, a quick action, or an order to skip CI, on any forge.
_ACTING = re.compile(
    r"""
    (?<![A-Za-z0-9]) (?: @(?=[\w.]) | (?:[A-Z][A-Z0-9_]*|g[hl])-(?=\d) )
    | [#!](?=\d)
    | /(?:issues|pulls?|merge_requests|work_items)/
    | ^[ \t]*/(?=\w)
    | \[(?=(?i:issue:|work_item:|skip[ ]|ci[ ]|no[ ]ci|actions[ ]))
    """,
    re.MULTILINE | re.VERBOSE,
)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else "None."


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!$@]|^[-+=]", r"\\\g<0>", " ".join(inert(text).split()))


def defused(text: str) -> str:
    """Break, with a zero-width space, whatever a forge would act on.

    Escapes and code blocks are not enough: forges read titles and commit messages as they are, and a squash merge can
    turn a pull request's body into one.
    """
    return _ACTING.sub("\\g<0>\u200b", text)
