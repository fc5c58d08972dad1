"""A harness divided into the parts that can be weighed, or left out, one by one. No line is in two parts."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rsi_core.harness import extent, section, skills
from rsi_core.harness.layout import TEXTS
from rsi_core.harness.loading.expectations import Predictor
from rsi_core.harness.surface import File, Surface
from rsi_core.metering.calls import TYPICAL_BYTES_PER_TOKEN

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_FRONTMATTER = re.compile(r"---[ \t]*\n(?=[\w-]+ *:|#)(?:.*\n)*?---[ \t]*$", re.M)


@dataclass(frozen=True)
class Part:
    # A `rule` is an item of a bulleted list. A `section` is a heading with its other text, up to the next heading.
    kind: Literal["section", "rule", "skill", "subagent"]
    path: str
    # Its lines, counted from 1. Those of a section have gaps where its rules are.
    lines: tuple[int, ...]
    title: str
    # Estimates of what it adds to every request, and of what it adds only once the agent needs it.
    tokens: int
    tokens_on_demand: int = 0
    # For a rule, the first line of its section. None if no text comes before the list.
    section: int | None = None

    @property
    def line(self) -> int:
        return self.lines[0]


def split(host: Predictor, surface: Surface, apart: Collection[tuple[str, int]] = ()) -> list[Part]:
    """`apart` names blocks by their path and first line. Those of one section form a second part of it."""
    found: list[Part] = []
    always = always_sent(host, surface)
    for path in sorted(surface.files, key=lambda path: (path not in always, path)):
        component = surface.component(path)
        if component in TEXTS and not surface.files[path].binary:
            found += _of_text(surface, path, path in always, apart)
        elif component == "skill" or component == "subagent":
            found += _described(host, surface, path, component)
    return found


def always_sent(host: Predictor, surface: Surface) -> list[str]:
    """The files that every request holds. Of some rules a host sends only the description, or nothing."""

    def is_whole(path: str) -> bool:
        return list(host.sent_texts(surface, path)) not in ([], [skills.description(surface.files[path])])

    return [path for path in surface.always_on() if surface.component(path) != "rule" or is_whole(path)]


def lines_of(file: File) -> list[str]:
    return re.split(r"\r|\n", file.text)


def blocks(file: File) -> list[Token]:
    """The file's Markdown blocks, without its frontmatter."""
    text = "\n".join(lines_of(file))
    if head := _FRONTMATTER.match(text):
        text = "\n" * head[0].count("\n") + text[head.end() :]
    return _PARSER.parse(text)


def first_cut_line(surface: Surface, path: str) -> int | None:
    """The line in which a rules file passes the host's limit, if it does."""
    if surface.component(path) != "rules":
        return None
    limit = surface.layout.rules_limit(extent.settings_of(surface))
    data = surface.files[path].data
    if limit is None or not data[limit:].strip():
        return None
    return len(re.findall(rb"\r\n?|\n", data[:limit])) + 1


def _tokens(texts: Iterable[str]) -> int:
    return math.ceil(sum(len(text.encode(errors="replace")) + 1 for text in texts) / TYPICAL_BYTES_PER_TOKEN)


def _of_text(
    surface: Surface, path: str, is_always_sent: bool, apart: Collection[tuple[str, int]]
) -> Iterator[Part]:
    lines, tokens = ["", *lines_of(surface.files[path])], blocks(surface.files[path])
    # The line at which each section or rule begins, by each of its lines.
    owners: dict[int, int] = {}
    rules: dict[int, int | None] = {}
    titles: dict[int, str] = {}
    seconds: dict[int, int] = {}
    unsent, heading = set(range(first_cut_line(surface, path) or len(lines), len(lines))), None
    for token, following in pairwise([*tokens, Token("end", "", 0)]):
        if not token.map:
            continue
        span = range(token.map[0] + 1, token.map[1] + 1)
        if token.type == "html_block" and surface.layout.strips_comments and is_comment(token.content):
            unsent.update(span)
        if is_rule(token):
            rules[span[0]] = heading
            owners |= dict.fromkeys(span, span[0])
        elif token.level or token.type == "bullet_list_open" or token.content.strip() in section.MARKS:
            continue
        else:
            if token.type == "heading_open":
                heading, titles[span[0]] = span[0], following.content
            heading = heading or span[0]
            owner = seconds.setdefault(heading, span[0]) if (path, span[0]) in apart else heading
            if owner != heading and heading in titles:
                titles[owner] = f"{titles[heading]} (continued)"
            owners |= dict.fromkeys(span, owner)
    owned: dict[int, list[int]] = {}
    for number, owner in owners.items():
        owned.setdefault(owner, []).append(number)
    for first, numbers in sorted(owned.items()):
        size = _tokens(lines[number] for number in numbers if number not in unsent)
        yield Part(
            "rule" if first in rules else "section",
            path,
            tuple(numbers),
            titles.get(first) or lines[first].strip().lstrip("-*+ "),
            size if is_always_sent else 0,
            0 if is_always_sent else size,
            rules.get(first),
        )


def is_rule(token: Token) -> bool:
    return token.type == "list_item_open" and token.level == 1 and token.markup in "-*+"


def is_comment(html: str) -> bool:
    return not re.sub(r"<!--.*?(?:-->|\Z)", "", html, flags=re.S).strip()


def _described(
    host: Predictor, surface: Surface, path: str, kind: Literal["skill", "subagent"]
) -> Iterator[Part]:
    """Every request names these, and the rest of the file is loaded when one is used."""
    lines, read = lines_of(surface.files[path]), skills.read(surface.files[path])
    name = skills.folder_name(path) if kind == "skill" else path.rpartition("/")[2].partition(".")[0]
    sent = list(filter(None, host.sent_texts(surface, path)))
    if sent and kind == "skill":
        describes = surface.layout.describes_skills(extent.settings_of(surface))
        sent = [read.name or name, *(sent if describes else ())]
    yield Part(kind, path, tuple(range(1, len(lines) + 1)), name, _tokens(sent), _tokens([read.body]))
