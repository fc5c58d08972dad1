"""What the text of a harness says of its other parts and files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from rsi_core.harness import file_names, imports, skills
from rsi_core.harness.layout import POINTED_TO, is_within
from rsi_core.harness.surface import Surface
from rsi_core.pruning.outline import Block

_ANCHOR = re.compile(r"\]\(([^()\s#]*)#([^()\s]+)\)")
_ONLY_A_LINK = re.compile(r"\s*[-*+]\s+\[[^\]]*\]\([^)]*\)\s*")
_CITES = re.compile(r"\b(?:see|section)\b|§", re.I)


class Reference(NamedTuple):
    # A block of a rules file, or the path of any other file.
    source: Block | str
    # A heading, or the path of a skill or a subagent.
    target: Block | str
    # Whether the source is an item of a list that is about the target alone, and so comes and goes with it.
    is_pointer: bool


def files_of(surface: Surface, path: str) -> list[str]:
    """A subagent's file, or all in a skill's folder."""
    top = posixpath.dirname(path) if surface.component(path) == "skill" else path
    return [each for each in surface.files if is_within(each, [top])]


def brings_in_a_file(surface: Surface, block: Block) -> bool:
    """Without such a block, a host or an agent would no longer find another file."""
    imported = imports.mentioned(block.path, block.text)
    if any(path in surface.files or file_names.is_document(path) for path in imported):
        return True
    return any(path in block.text and surface.component(path) in POINTED_TO for path in surface.files)


def find(surface: Surface, blocks: Sequence[Block]) -> list[Reference]:
    divided = {block.path for block in blocks}
    texts: dict[Block | str, str] = {block: block.text for block in blocks}
    texts |= {path: file.text for path, file in surface.files.items() if not (path in divided or file.binary)}
    targets: dict[Block | str, dict[Block | str, bool]] = {source: {} for source in texts}
    for path in surface.files:
        for source, is_plain in _naming(surface, path, texts):
            targets[source][path] = is_plain
    headings = [block for block in blocks if block.role == "heading"]
    for source, text in texts.items():
        for heading in _cited(source, text, headings):
            targets[source][heading] = bool(_ONLY_A_LINK.fullmatch(text))
    return [
        Reference(source, target, is_plain and len(named) == 1 and _can_follow(surface, source))
        for source, named in targets.items()
        for target, is_plain in named.items()
    ]


def _can_follow(surface: Surface, source: Block | str) -> bool:
    return isinstance(source, Block) and source.role == "rule" and not brings_in_a_file(surface, source)


def _naming(surface: Surface, path: str, texts: dict[Block | str, str]) -> Iterator[tuple[Block | str, bool]]:
    """What may name this skill or subagent, and whether it plainly does."""
    if (kind := surface.component(path)) not in ("skill", "subagent"):
        return
    own = files_of(surface, path)
    stem = skills.folder_name(path) if kind == "skill" else posixpath.basename(path).partition(".")[0]
    names = "|".join(map(re.escape, {stem, skills.read(surface.files[path]).name or stem}))
    word = re.compile(rf"(?<![\w-])(?:{names})(?![\w-])", re.I)
    marked = re.compile(rf"(?:[`*\"'\[]|(?<![\w.])[/$@])(?:{names})(?![\w/-]|\.\w)|\.\./(?:{names})/", re.I)
    noun = "skill" if kind == "skill" else "(?:sub-?)?agent"
    called = re.compile(rf"(?:{names})\W{{1,3}}{noun}|{noun}s?\W{{1,4}}(?:{names})(?![\w-])", re.I)
    for source, text in texts.items():
        if source in own or not word.search(text):
            continue
        titles = [block.text for block in source.above] if isinstance(source, Block) else []
        is_listed = re.search(rf"\b{noun}s\b", "".join(titles[-2:]), re.I) and word.match(
            text.lstrip("-*+`[ ")
        )
        if called.search(text) or is_listed:
            yield source, True
        elif marked.search(text) or "-" in stem:
            yield source, False


def _cited(source: Block | str, text: str, headings: Sequence[Block]) -> Iterator[Block]:
    path, above = (source.path, (source, *source.above)) if isinstance(source, Block) else (source, ())
    anchors = {
        (posixpath.basename(file or path), _letters(unquote(anchor)))
        for file, anchor in _ANCHOR.findall(text)
    }
    words = text.lower() if _CITES.search(text) else ""
    for heading in headings if anchors or words else ():
        title = heading.title.lower()
        if heading in above or not _letters(title):
            continue
        is_near = heading.path == path or posixpath.basename(heading.path) in text
        if (posixpath.basename(heading.path), _letters(title)) in anchors or (
            is_near and title in words and _cites(words, re.escape(title))
        ):
            yield heading


def _cites(words: str, title: str) -> bool:
    before = rf"(?:\bsee(?: also| the)?|\bsection|§)\W{{0,4}}{title}(?![\w/-]|\.\w)"
    return bool(re.search(rf"{before}|\b{title}\W{{1,4}}section\b", words))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
