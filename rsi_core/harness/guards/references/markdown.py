"""What a Markdown text tells the agent to use. The words around a name decide whether it is advice at all."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rsi_core.harness.guards import prose
from rsi_core.harness.guards.references import commands
from rsi_core.harness.guards.references.reference import Reference, evident_path, is_file_name, literal_path

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
# This replaces each code span and link in a sentence, so that their words and full stops are not read as prose.
_MARK = "\ufffc"
_NAMED = re.compile(rf"{_MARK}|(?<![^\s(\"'])[\w.-]+(?:/[\w.-]+)*/[\w.-]*\w(?=[.,;:!?)\"']*(?:\s|\Z))")
_PROMPT = re.compile(r"^[ \t]*[$%] ", re.M)
_RUN = re.compile(r"\b(?:(?:re-?)?run(?:ning)?|execut(?:e|ing))\b(?: the (?:command|script))?:? *\Z", re.I)
_USE = re.compile(r"\b(?:use|using|with|via|call|invoke):? *\Z", re.I)
_REQUIRED = re.compile(
    r"\b(?:not|never|n['’]t)\b.*\b(?:without|before|until|unless)(?: you| first)* *\Z", re.I
)
_REJECTED = re.compile(
    r"\b(?:not|over|replace[sd]?|formerly|old|removed|deleted?|obsolete|missing) *\Z", re.I
)
_ABSENT = re.compile(
    r"\W*(?:\w+ ){,2}?(?:(?:does ?n[o'’]t|no longer) exist|exists\b|(?:is|are|was|were|has been) "
    r"(?:missing|gone|absent|present|available|installed|removed|renamed|deprecated))"
    r"|.*\b(?:if|when|where) (?:it (?:is|exists)|present|available|installed|there is one|any\b)",
    re.I,
)
# The last verb before a path says whether the path has to exist already.
_VERB = re.compile(
    r"\b(?:(?P<makes>creat\w+|generat\w+|writ\w+|sav\w+|stor\w+|produc\w+|outputs?|emits?|put"
    r"|new|named?|called|renam\w+|mov\w+|cop(?:y|ies)|e\.g|example|such as|like"
    rf"|adds?(?= {_MARK}| *\Z| an? (?:\w+ )?(?:file|test|module|script|page)))"
    r"|run|read|see|edit|update|check|open|consult|follow|look|from|use)\b",
    re.I,
)
_IS_MADE = re.compile(
    r"\W*(?:which )?(?:is|are|gets?|will be) (?:\w+ )?(?:created|generated|written|produced)", re.I
)
_INSTALL = re.compile(r"\binstall\w* *\Z", re.I)


def references(text: str) -> Iterator[Reference]:
    lines, lead, depth = re.split(r"\r\n?|\n", text), "", 0
    tokens = _PARSER.parse(text)
    for at, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        depth += {"list_item_open": 1, "list_item_close": -1}.get(token.type, 0)
        if token.type == "inline":
            is_heading = tokens[at - 1].type == "heading_open"
            words, spans = _flatten(token)
            for found in _in_paragraph(words, spans, lead if depth else ""):
                word = re.compile(rf"(?<![^\W_]){re.escape(found.name)}")
                holding = (number for number in range(first, last) if word.search(lines[number]))
                yield found._replace(line=next(holding, first) + 1)
            if not depth:
                # Front matter is parsed as a heading, and introduces nothing.
                introduces = (is_heading and tokens[at - 1].markup != "-") or words.endswith(":")
                lead = prose.lead_of(words) if introduces else ""
        elif token.type in ("fence", "code_block"):
            own = _flatten(tokens[at - 2])[0] if at > 1 and tokens[at - 2].type == "inline" else ""
            introduction = prose.lead_of(own) if own.endswith(":") else lead
            if not prose.Sentence(0, "", introduction).warns_against(0, 0):
                offset = first + (token.type == "fence")
                yield from (found._replace(line=found.line + offset) for found in _in_block(token))


def _in_block(token: Token) -> Iterator[Reference]:
    language = next(iter(token.info.lower().split()), "")
    prompted = bool(_PROMPT.search(token.content))
    if language in commands.SHELL_LANGUAGES and not prompted:
        yield from commands.references(token.content)
    elif language in (*commands.SHELL_LANGUAGES, "", "console", "terminal"):
        # The other lines may be a command's output, or another language.
        for number, line in enumerate(token.content.split("\n"), 1):
            if _PROMPT.match(line) if prompted else commands.is_evident(line.strip()):
                yield from (each._replace(line=number) for each in commands.references(_PROMPT.sub("", line)))


def _flatten(inline: Token) -> tuple[str, list[str]]:
    """A paragraph's words with a mark for each code span and link, and what the marks stand for."""
    words, spans = "", []
    for child in inline.children or []:
        if child.type in ("code_inline", "link_open"):
            words += _MARK
            spans.append(unquote(str(child.attrs["href"])) if child.attrs else child.content.strip())
        else:
            words += " " if child.type.endswith("break") else child.content.replace(_MARK, "")
    return words, spans


def _in_paragraph(words: str, spans: list[str], lead: str) -> Iterator[Reference]:
    remaining = iter(spans)
    for text in prose.SENTENCE_END.split(words):
        for found in _NAMED.finditer(text):
            name = next(remaining) if found[0] == _MARK else found[0]
            if found[0] != _MARK and not (is_file_name(name) or name.startswith("./")):
                continue
            before, after = text[: found.start()][-300:], text[found.end() :][:300]
            if _is_advice(before, after, lead):
                yield from _of_name(name, before, after)


def _is_advice(before: str, after: str, lead: str) -> bool:
    if _ABSENT.match(after) or _REJECTED.search(before):
        return False
    if run := _RUN.search(before):
        # Only what comes before the verb can forbid it, and "never finish without running" does not.
        before, after = before[: run.start()], ""
        if _REQUIRED.search(before):
            return True
    return not prose.Sentence(0, before + after, lead).warns_against(len(before), len(before))


def _of_name(name: str, before: str, after: str) -> Iterator[Reference]:
    source = _PROMPT.sub("", name)
    verbs = list(_VERB.finditer(before))
    is_new = bool((verbs and verbs[-1]["makes"]) or _IS_MADE.match(after) or _INSTALL.search(before))
    is_tool = commands.TOOLS.fullmatch(source) and _USE.search(before)
    if source != name or _RUN.search(before) or is_tool or commands.is_evident(source):
        yield from (each for each in commands.references(source) if not (is_new and each.kind == "path"))
    elif is_new and (path := literal_path(name)):
        yield Reference("made", path)
    elif path := evident_path(name):
        yield Reference("path", path)
