"""The shell that a project's own docs show."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rsi_core.detect.commands import TASK_RUNNERS
from rsi_core.detect.findings import Codebase, searchable
from rsi_core.detect.snippets import Snippet

# In the order of preference, after the rules files.
# Markdown's indented blocks also find the literal blocks of reStructuredText.
NAMES = ("contributing", "development", "readme")
PLACES = (".", ".github", "docs")
SUFFIXES = ("", ".md", ".markdown", ".rst", ".txt")
SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shell-session", "sh-session", "terminal", "text")
_PROMPT = re.compile(r"^[ \t]*(?:\([\w.-]+\) *)?[$%>❯] +(.*(?:(?<=\\)\n.*)*)", re.M)
_WARNING = re.compile(r"(?i)\b(not|never|avoid|instead of|rather than|no longer)\b|n['’]t\b")
_CLAUSE_END = re.compile(r"[.;!?]\s|—|,? (?:but|instead,|use) (?<!not use )(?<!n't use )(?<!ever use )")


def snippets(code: Codebase) -> Iterator[Snippet]:
    folder, rules = code.folder, sorted({Path(name).stem.lower() for name in code.rules})
    for path in _pages(folder, [*rules, *NAMES]):
        reason = f"{path.relative_to(folder)} says so"
        for source in sorted(_code(searchable(path).replace("\xa0", " ")), key=_rank):
            yield Snippet([(folder, source)], reason)


def _rank(source: str) -> tuple[bool, bool]:
    """The project's own tasks come first, and a tool's bare name, as in "we test with `pytest`", comes last."""
    words = source.split()
    return not set(words) & set(TASK_RUNNERS), len(words) < 2 and "/" not in source


def _pages(folder: Path, names: list[str]) -> list[Path]:
    files = [path for place in PLACES for path in sorted((folder / place).glob("*"))]
    return [
        path
        for name in names
        for path in files
        if path.stem.lower() == name and path.suffix.lower() in SUFFIXES
    ]


def _code(text: str) -> Iterator[str]:
    lead_in = ""
    for token in MarkdownIt().enable("table").parse(text):
        if token.type == "inline":
            yield from _spans(token)
            lead_in = token.content
        elif token.type in ("fence", "code_block"):
            language = (token.info.lower().split() or [""])[0]
            if language in SHELLS and not (lead_in.endswith(":") and _warns(lead_in)):
                # In a transcript, the lines without a prompt are output.
                yield "\n".join(_PROMPT.findall(token.content)) or textwrap.dedent(token.content)
            lead_in = ""


def _spans(inline: Token) -> Iterator[str]:
    before = ""
    for child in inline.children or ():
        if child.type != "code_inline":
            before += child.content or " "
        elif not _warns(before):
            yield child.content.removeprefix("$ ")


def _warns(prose: str) -> bool:
    """Whether the last clause tells the reader not to run what follows."""
    clause = _CLAUSE_END.split(" ".join(prose.split()) + " ")[-1]
    return bool(_WARNING.search(clause)) and not re.search(r"(?i)\b(if|forget)\b", clause)
