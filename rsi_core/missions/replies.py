"""Reading what editors, judges and reflectors answer. A reply is read whole or refused.

This is not XML: bodies are raw text, and the prose around the answer may mention the same tags.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsi_core.errors import Invalid
from rsi_core.harness.delta import Append, Delete, Edit, Replace, Write
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.missions.lesson import LESSON_CHARS, Lesson
from rsi_core.text import storable


@dataclass(frozen=True)
class Proposal:
    edits: list[Edit]
    notes: str


@dataclass(frozen=True)
class _Grammar:
    name: str
    children: tuple[str, ...]
    # What follows the `<` of a real child tag, as opposed to one that the prose only mentions.
    child: str
    example: str


@dataclass(frozen=True)
class _Tag:
    name: str
    attributes: str
    body: str


_EDITS = _Grammar(
    "edits",
    ("append", "replace", "write", "delete"),
    r"\w+\s+path\s*=",
    '<edits><append path="AGENTS.md">…</append></edits>, or <edits></edits> to change nothing',
)
_LESSON = _Grammar(
    "lesson",
    (*LESSON_CHARS, "confidence"),
    "(?:cue|text|evidence|confidence)>",
    "<lesson><cue>…</cue><text>…</text><evidence>…</evidence><confidence>0.7</confidence></lesson>",
)
_NEXT_TAG = re.compile(r"\s*+<(?P<name>/?[\w-]++)(?P<attributes>[^<>]*)>")
_PATH = re.compile(r"""\s+path\s*=\s*(?:"([^"]+)"|'([^']+)')\s*/?""")
_CUT_OFF = "The reply was cut off. Send it again, complete and shorter."


def parse_proposal(reply: str, notes_budget: int) -> Proposal:
    tags, prose = _answer(reply, _EDITS)
    edits, problems = [], []
    for tag in tags:
        try:
            edits.append(_edit(tag))
        except Invalid as error:
            problems.append(str(error))
    notes = _notes(prose)
    if len(notes) > notes_budget:
        problems.append(_too_long("notes", notes, notes_budget))
    refuse(problems)
    return Proposal(edits, notes)


def parse_choice(reply: str, ids: Sequence[str]) -> str:
    fix = f"Answer with exactly one <choice>ID</choice>, where ID is one of {', '.join(ids)}."
    if re.search(r"<choice>\s*+\w*+\s*+(?:</?\w*)?\Z", reply):
        raise Invalid(f"The reply was cut off. {fix}")
    found = [
        (quote, value)
        for quote, value in re.findall(r"(`?)<choice>\s*+([\w-]++)\s*+</choice>", reply)
        # Anything else is a placeholder in prose about the format.
        if value in ids or re.search(r"\d", value)
    ]
    choices = {value for quote, value in found if not quote} or {value for _, value in found}
    if len(choices) != 1:
        raise Invalid(f"The reply names {'several choices' if choices else 'no choice'}. {fix}")
    if (choice := choices.pop()) not in ids:
        raise Invalid(f'There is no candidate "{shown(choice)}". {fix}')
    return str(choice)


def parse_lesson(reply: str) -> Lesson:
    """The four tags need no <lesson> around them, because a small model would close it too early."""
    if "<lesson>" not in reply:
        reply = re.sub(r"^<cue>.*</confidence>", r"<lesson>\g<0></lesson>", reply, count=1, flags=re.M | re.S)
    return _lesson(_answer(reply, _LESSON)[0])


def parse_lessons(reply: str, most: int) -> list[Lesson]:
    """The lessons in a reply that also holds a proposal."""
    _, prose = _answer(reply, _EDITS)
    blocks = list(_blocks(prose, rf"(?<!`)<lesson>(?=\s*+<{_LESSON.child})", _LESSON))
    if len(blocks) > most:
        raise Invalid(f"The reply has {len(blocks)} lessons, and may have {most}. Keep the best.")
    return [_lesson(tags) for tags, _, _ in blocks]


def _lesson(tags: list[_Tag]) -> Lesson:
    names = [tag.name for tag in tags]
    refuse(
        f"<lesson> needs exactly one <{name}>, and has {names.count(name)}."
        for name in _LESSON.children
        if names.count(name) != 1
    )
    # A small model may copy the `…` of the mission's example, and write its own words after it.
    fields = {tag.name: re.sub(r"\A(?:…\s*|\.\.\.\s+)+", "", tag.body.strip()) for tag in tags}
    confidence = fields.pop("confidence")
    problems = [f"<{name}> is empty. Fill it in." for name, text in fields.items() if not text.strip("…. ")]
    problems += [
        _too_long(name, fields[name], size) for name, size in LESSON_CHARS.items() if len(fields[name]) > size
    ]
    if not re.fullmatch(r"0?\.[0-9]+|0|1(?:\.0+)?", confidence):
        problems.append(f'<confidence> is "{shown(confidence)}". Give a number from 0 to 1, such as 0.7.')
    refuse(problems)
    return Lesson(**fields, confidence=float(confidence))


def _too_long(name: str, text: str, size: int) -> str:
    return f"<{name}> has {len(text):,} characters, and the limit is {size:,}. Shorten it."


def _answer(reply: str, grammar: _Grammar) -> tuple[list[_Tag], str]:
    """The children of the reply's one block, and the text around that block."""
    if storable(reply) != reply:
        raise Invalid("The reply holds a NUL character or broken Unicode. Send plain text.")
    reply = reply.replace("\r\n", "\n")
    name, child = grammar.name, grammar.child
    real = rf"(?<!`)<{name}>(?=\s*+<{child})|^[ \t]*+<{name}(?: ?/>|>(?=[ \t]*+(?:$|<)))"
    # A block in backticks, or an empty one within a sentence, is the answer only if there is no other.
    mentioned = rf"<{name} ?/>|<{name}>(?=\s*+<(?:{child}|/{name}>))"
    blocks = list(_blocks(reply, real, grammar)) or list(_blocks(reply, mentioned, grammar))
    if not blocks:
        raise Invalid(f"The reply has no well-formed <{name}> block. Answer in this form: {grammar.example}.")
    if len(blocks) > 1:
        raise Invalid(f"The reply has {len(blocks)} <{name}> blocks. Send exactly one.")
    tags, start, end = blocks[0]
    prose = f"{reply[:start]}\n{reply[end:]}"
    if stray := re.search(
        rf"^[ \t]*+(<(?:{child}|/(?:{name}|{'|'.join(grammar.children)})>).*)", prose, re.M
    ):
        raise Invalid(f'"{shown(stray[1])}" stands outside <{name}>. Put everything inside one such block.')
    if re.search(r"</?[a-z]*\Z", prose.rstrip()):
        raise Invalid(_CUT_OFF)
    return tags, prose


def _blocks(reply: str, opening: str, grammar: _Grammar) -> Iterator[tuple[list[_Tag], int, int]]:
    pattern, end = re.compile(opening, re.MULTILINE), 0
    while found := pattern.search(reply, end):
        tags, end = ([], found.end()) if found[0].endswith("/>") else _children(reply, found.end(), grammar)
        yield tags, found.start(), end


def _children(reply: str, position: int, grammar: _Grammar) -> tuple[list[_Tag], int]:
    tags: list[_Tag] = []
    while (found := _NEXT_TAG.match(reply, position)) and found["name"] in grammar.children:
        name, attributes, position = found["name"], found["attributes"], found.end()
        body = ""
        if not attributes.endswith("/"):
            body, position = _body(reply, found)
        tags.append(_Tag(name, attributes, body))
    if found and found["name"] == f"/{grammar.name}":
        return tags, found.end()
    if ">" not in reply[position:]:
        raise Invalid(f"<{grammar.name}> is never closed. {_CUT_OFF}")
    allowed = ", ".join(f"<{name}>" for name in grammar.children)
    raise Invalid(
        f'Unexpected "{shown(reply[position:], 60)}" inside <{grammar.name}>. '
        f"Only {allowed} may stand there, and then </{grammar.name}>."
    )


def _body(reply: str, opening: re.Match[str]) -> tuple[str, int]:
    """The raw text up to the closing tag that another tag follows, and where that closing tag ends.

    Edits of the same kind are counted on the way, so that one left open cannot swallow the next.
    """
    name, depth = opening["name"], 1
    marks = re.compile(rf"(?P<opens>(?<!`)<{name}\s+path\s*=)|(?<!`(?=</{name}>`))</{name}>")
    for mark in marks.finditer(reply, opening.end()):
        if mark["opens"]:
            depth += 1
        elif depth > 1:
            depth -= 1
        elif re.compile(r"\s*+(?:<|\Z)").match(reply, mark.end()):
            return reply[opening.end() : mark.start()], mark.end()
    raise Invalid(
        f"{shown(opening[0])} is never closed. End it with </{name}>, followed directly by the next tag. "
        "If the reply was cut off, send a shorter one."
    )


def _edit(tag: _Tag) -> Edit:
    found = _PATH.fullmatch(tag.attributes)
    opening = shown(f"<{tag.name}{tag.attributes}>")
    if not found:
        raise Invalid(f'{opening} needs a quoted path and no other attribute: <{tag.name} path="AGENTS.md">.')
    path = found[1] or found[2]
    if tag.name == "delete":
        if tag.body.strip():
            raise Invalid(f"{opening} removes a whole file and takes no text. To remove text, use <replace>.")
        return Delete(path)
    if tag.name == "replace":
        parts = re.split(r"</old>\s*+<new>", tag.body.strip())
        if len(parts) != 2 or not parts[0].startswith("<old>") or not parts[1].endswith("</new>"):
            raise Invalid(
                f"{opening} must hold one <old>…</old>, then one <new>…</new>, and nothing else. "
                "To add text, use <append> alone."
            )
        old, new = parts[0].removeprefix("<old>"), parts[1].removesuffix("</new>")
        return Replace(path, _unframed(old), _unframed(new))
    text = re.sub(r"\A[ \t]*\n", "", tag.body).rstrip(" \t")
    return Append(path, text) if tag.name == "append" else Write(path, text)


def _unframed(body: str) -> str:
    """Without the line ends that only put the two tags on lines of their own."""
    lines = body.strip(" \t")
    return lines[1:-1] if lines.startswith("\n") and lines.endswith("\n") else body


def _notes(prose: str) -> str:
    # A <notes> that starts a line is the real tag. Within a sentence, it counts only if it is closed before the next.
    real = re.findall(r"^[ \t]*+<notes>(?! \w)(.*?)((?<!`(?=</notes>`))</notes>|\Z)", prose, re.M | re.S)
    found = real or re.findall(r"(?<!`)<notes>((?:(?!</?notes>).|(?!))*+)(</notes>)", prose, re.S)
    if len(found) > 1:
        raise Invalid(f"The reply has {len(found)} <notes> blocks. Send at most one.")
    if found and not found[0][1]:
        raise Invalid(f"<notes> is never closed. {_CUT_OFF}")
    return str(found[0][0].strip()) if found else ""
