"""The blocks of a rules file, with the headings and introductions that each stands under."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from markdown_it.token import Token

from rsi_core.harness import parts
from rsi_core.harness.guards.prose import SENTENCE_END
from rsi_core.harness.layout import TEXTS
from rsi_core.harness.surface import File, Surface

Role = Literal["heading", "introduction", "rule", "text", "divider", "comment"]
_INTRODUCES = re.compile(
    r"[:：][*_]*\Z|\A(\*\*|__)[^*_]+\1\Z|\b(?:follow(?:s|ing)|these|below|of (?:this|them))\b[^.]*\.?\Z", re.I
)
_REFERS_BACK = re.compile(r"\W*(?:this|that|these|those|it|they|instead|otherwise|then|but|so)\b", re.I)
_TOUR = re.compile(
    r"overview|structure|layout|architecture|director(?:y|ies)|folders|(?:key|important) files|\b(?:stack|tour|map)\b"
    r"|\b(?:about|introduction|background|history|dependencies|features|glossary)\b|what (?:this|it)\b",
    re.I,
)
_RULES = re.compile(
    r"rule|convention|guid(?:e|ance)|principle|constraint|invariant|polic|standard|require|boundar|decision|gotcha",
    re.I,
)
_PLACE = re.compile(r"[├└]─|\A\s*[-*+]\s+[`*]*[\w.-]*[/.][\w./-]*[`*]*\s*(?:[:–—-]|holds|has|contains|is)\s")


@dataclass(frozen=True, eq=False)
class Block:
    path: str
    role: Role
    # Counted from 1, without blank lines at the end.
    lines: range
    text: str
    # The headings that it stands under, outermost first, and then the introduction of its list.
    above: tuple["Block", ...]
    # Whether it may make sense only with the text before it, as code, a table or numbered steps do.
    continues: bool

    @property
    def line(self) -> int:
        return self.lines[0]

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].strip("#*_: \t")

    @property
    def is_frame(self) -> bool:
        """Whether it says nothing without what stands under it or around it."""
        if self.role == "introduction":
            return not SENTENCE_END.search(self.text.strip())
        return self.role in ("heading", "divider", "comment")

    @property
    def is_tour(self) -> bool:
        """Whether it is in a description of the project, by its form or by the nearest heading that tells."""
        for each in reversed(self.above):
            if each.line > 1 and _RULES.search(each.title):
                return False
            if _TOUR.search(each.title):
                return True
        return bool(_PLACE.search(self.text))


def of(surface: Surface) -> list[Block]:
    """The blocks of every file that is divided into sections and rules."""
    return [
        block
        for path, file in surface.files.items()
        if surface.component(path) in TEXTS and not file.binary
        for block in _of_file(path, file)
    ]


def passages(blocks: Sequence[Block]) -> list[list[Block]]:
    """The text outside bulleted lists, in the smallest runs that can be read by themselves."""
    found: list[list[Block]] = []
    for at, block in enumerate(blocks):
        if block.role not in ("text", "introduction"):
            continue
        before = blocks[at - 1]
        if block.continues and at and before.role == "text" and before.path == block.path:
            found[-1].append(block)
        else:
            found.append([block])
    return found


def titles(surface: Surface, blocks: Iterable[Block]) -> Iterator[Block]:
    """The heading that all others of a main rules file stand under. It names the project, not a kind of rule."""
    for path, own in groupby((each for each in blocks if each.role == "heading"), lambda each: each.path):
        first, *rest = own
        is_main = surface.component(path) == "rules" and not first.text.startswith("##")
        if is_main and rest and all(first in each.above for each in rest):
            yield first


def _of_file(path: str, file: File) -> Iterator[Block]:
    lines = ["", *parts.lines_of(file)]
    outermost = (
        token for token in parts.blocks(file) if token.map and (not token.level or parts.is_rule(token))
    )
    tops = [token for token in outermost if token.type != "bullet_list_open"]
    headings: dict[str, Block] = {}
    lead: tuple[Block, ...] = ()
    is_announced = False
    for at, token in enumerate(tops):
        span = _span(token, lines)
        text = "\n".join(lines[span.start : span.stop])
        role = _role(token, text)
        if role == "heading":
            headings = {tag: block for tag, block in headings.items() if tag < token.tag}
        elif token.type == "paragraph_open":
            after = (tops[later] for later in range(at + 1, len(tops)))
            following = next((each for each in after if each.type != "html_block"), None)
            is_tight = following and _span(following, lines).start == span.stop
            if following and parts.is_rule(following) and (is_tight or _INTRODUCES.search(text.strip())):
                role = "introduction"
        if role not in ("rule", "comment"):
            lead = ()
        continues = is_announced or token.type != "paragraph_open" or bool(_REFERS_BACK.match(text))
        is_announced = role == "text" and bool(_INTRODUCES.search(text.strip()))
        block = Block(path, role, span, text, (*headings.values(), *lead), continues)
        if role == "heading":
            headings[token.tag] = block
        elif role == "introduction":
            lead = (block,)
        yield block


def _span(token: Token, lines: list[str]) -> range:
    start, end = token.map or (0, 0)
    while end > start + 1 and not lines[end].strip():
        end -= 1
    return range(start + 1, end + 1)


def _role(token: Token, text: str) -> Role:
    if parts.is_rule(token):
        return "rule"
    if token.type == "html_block" and parts.is_comment(text):
        return "comment"
    return "heading" if token.type == "heading_open" else "divider" if token.type == "hr" else "text"
