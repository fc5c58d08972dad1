"""Just enough reading of Markdown and English to tell an instruction from a warning against it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(
    r"[\s>]*+(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)\s*\{?\.?(?P<language>\w*)"
)
_ITEM = re.compile(r"\s*+(?:[-*+]|\d+[.)])\s")
_HEADING = re.compile(r"\s*+#+\s|\*\*[^*]+\*\*:?\s*\Z")
_NEGATION = re.compile(
    r"\b(?:never|(?:do|does|must|should|shall|may|will) not|not(?= to\b| by\b|\Z)|(?:do|must|should)n['’]?ts?"
    r"|(?<=you )can(?:not|['’]t)|nor|no(?! (?:time|longer|matter|one will))"
    r"|avoid\w*|without|instead of|rather than|refuse|resist"
    r"|forbid\w*|prohibit\w*|banned|anti-?patterns?|stop(?= \w+ing))\b"
    r"(?! (?:hesitate|forget|be afraid|worry))",
    re.IGNORECASE,
)
_VERDICT = re.compile(
    r"\b(?:(?:is|are)(?: not|n['’]t| never| no)\b|(?:is|are) (?:\w+ly )?"
    r"(?:forbidden|prohibited|banned|wrong|cheating|unacceptable|unsafe|unavailable)"
    r"|(?:does|do|will) ?(?:not|n['’]t) (?:fix|count|work|help)|hides?|masks?|fails)\b",
    re.IGNORECASE,
)
# A negation ends at any of these: "If it does not pass, …", "Do not wait, just …".
_NEGATION_END = re.compile(
    r"\b(?:if|when|unless|once)\b[^,:]{,200}[,:]"
    r"|\b(?:but|then|so|instead(?! of))\b|, (?:just|simply)\b| [-–—]+ ",
    re.IGNORECASE,
)
_NEW_SUBJECT = re.compile(r"[,:]|\b(?:that|which|if|when|because|since|as|until)\b", re.IGNORECASE)
_CONTEXT_CHARS = 300
SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+")


class Block(NamedTuple):
    line: int
    language: str
    code: str


class Sentence(NamedTuple):
    line: int
    text: str
    # The heading, or the line ending in a colon, that introduces the list which this sentence is in.
    lead: str = ""

    def warns_against(self, start: int, end: int) -> bool:
        """Whether the words at `text[start:end]` are what the sentence says not to do."""
        before = _NEGATION_END.split(self.text[max(0, start - _CONTEXT_CHARS) : start])[-1]
        after = _NEW_SUBJECT.split(self.text[end : end + _CONTEXT_CHARS])[0]
        if _NEGATION.search(self.lead) or _VERDICT.search(" ".join(after.split()[:8])):
            return True
        negation = _NEGATION.search(before)
        if not negation:
            return False
        # "Do not wait, skip it" gives an order, while "Do not weaken, skip or delete it" goes on forbidding.
        new_order = before.rstrip().endswith(",") and not before[negation.end() :].startswith(",")
        return not new_order or bool(re.search(r"\bn?or\b", self.text[start : end + _CONTEXT_CHARS]))


def blocks(markdown: str) -> Iterator[Block]:
    """Fenced code, closed or not, and each line that is indented as code."""
    lines = enumerate(markdown.split("\n"), 1)
    may_be_code = True
    for number, line in lines:
        if opening := _FENCE.match(line):
            code = []
            for _, inner in lines:
                if inner.strip(" \t>").startswith(opening["fence"]):
                    break
                code.append(inner.lstrip(" >") if ">" in opening[0] else inner)
            yield Block(number + 1, opening["language"].lower(), "\n".join(code))
        elif may_be_code and line.startswith(("    ", "\t")) and not _ITEM.match(line):
            yield Block(number, "", line)
        else:
            may_be_code = not line.strip()


def sentences(text: str) -> Iterator[Sentence]:
    lead = ""
    for number, paragraph in _paragraphs(text):
        is_item = bool(_ITEM.match(paragraph))
        for part in SENTENCE_END.split(paragraph):
            yield Sentence(number, part, lead if is_item else "")
        if _HEADING.match(paragraph) or paragraph.rstrip("*").endswith(":"):
            lead = lead_of(paragraph)
        elif not is_item:
            lead = ""


def lead_of(paragraph: str) -> str:
    """The words of a heading or an introduction that apply to the list after it."""
    last = SENTENCE_END.split(paragraph)[-1]
    return "" if last.startswith("If ") else _NEGATION_END.split(last.rstrip(":*"))[-1]


def _paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """Each heading, list item and paragraph as one line, however it was wrapped."""
    start, lines = 1, list[str]()
    for number, line in enumerate([*text.split("\n"), ""], 1):
        starts_anew = not line.strip() or _ITEM.match(line) or _HEADING.match(line) or _FENCE.match(line)
        if lines and (starts_anew or _HEADING.match(lines[0]) or _FENCE.match(lines[0])):
            yield start, " ".join(" ".join(lines).split())
            lines = []
        if line.strip():
            start = start if lines else number
            lines.append(line)
