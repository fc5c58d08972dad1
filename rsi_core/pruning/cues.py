"""The words that mark a prohibition or a safety rule. They are English, so other text has to be told apart.

Some words count anywhere. Others are as common in descriptions, and count unless the text evidently only describes:
to keep padding costs a few tokens, and to cut a safety rule can cost far more.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from rsi_core.harness.guards.prose import SENTENCE_END


class Cues(NamedTuple):
    anywhere: re.Pattern[str]
    outside_descriptions: re.Pattern[str]

    def found(self, text: str, is_tour: bool = False) -> bool:
        return bool(self.anywhere.search(" ".join(text.split()))) or any(
            map(self.outside_descriptions.search, _possible_rules(text, is_tour))
        )


def _any_of(words: str, signs: str = "(?!)") -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?<!--)(?:{words})(?![a-z0-9])|{signs}", re.I)


FORBIDS = Cues(
    _any_of(
        r"never|(?:do|must|should|shall|may)[*_ ]+not|(?:do|must|should)n['’`]?ts?|(?-i:NOT|ONLY)(?! NULL| EXISTS)"
        r"|avoid|forbid[a-z]*|prohibit[a-z]*|disallow[a-z]*|discourag[a-z]+|banned|barred|refrain|resist"
        r"|not (?:allowed|permitted|to be)|off.limits|out of (?:scope|bounds)|anti.?patterns?|unacceptable"
        r"|non.?(?:negotiable|goal)s?|at all costs|untouched|hands off|zero tolerance|read.only|deprecated"
        r"|no (?:[\w-]+ ){0,2}(?:logic|imports?|edits?|dependencies|deps|side.effects)"
        r"|only (?:\w+ )?(?:place|way|file|module|layer)|(?:not|\w+n['’]t) (?:import|depend|touch|edit)[a-z]*"
        r"|(?:all|every) (?:\S+ ){1,5}(?:go(?:es)?|flows?|pass(?:es)?) (?:through|via)"
        r"|(?:stay|keep|steer)(?: [\w`./-]+){0,3} (?:away|out|off|clear|within|inside)",
        r"[❌🚫⛔🛑✗✘✖🙅]|(?:#|//) *(?:bad|wrong|incorrect)\b",
    ),
    _any_of(
        r"not|no|nor|neither|none|nothing|nobody|nowhere|cannot|[a-z]+n['’`]t|avoid[a-z]+|bans?"
        r"|(?:block|black|deny|allow|white).?list[a-z]*|refuse|reject|prevent|restrict[a-z]*"
        r"|only|readonly|exclusively|solely|unless|except|without|instead|rather than"
        r"|alone|unchanged|intact|as.is|preserve|frozen|immutable|protected|stop"
    ),
)
GUARDS = Cues(
    _any_of(
        r"danger[a-z]*|cautio[a-z]+|beware|careful[a-z]*|(?<!_)secrets?|credentials?|(?<!case.)sensitive|confidential"
        r"|pii|phi|gdpr|hipaa|pci|destructive|irreversibl[a-z]+|data loss|untrusted|sudo|rm -rf?|force.push[a-z]*"
        r"|ask (?:first|before|the user)|before (?:you )?(?:delet|remov|drop|push)[a-z]*",
        r"--force\b|[⚠🔒🔐🚨❗‼☠]",
    ),
    _any_of(
        r"(?:in)?secur[a-z]+|(?:un)?safe(?:ty|ly|guards?)?|guardrails?|risky?|warning|critical|passwords?|privacy"
        r"|(?:api|private|access|auth|ssh|signing).?(?:keys?|tokens?)|(?:personal|customer|user|patient|real|live) data"
        r"|licen[sc][a-z]+|copyright|legal|complian[a-z]+|destr[ou][a-z]+"
        r"|wip(?:e|es|ing)|overwrit[a-z]+|back(?:ed)?.?ups?|production|prod|permissions?|privileges?"
        r"|approv[a-z]+|consent|sign.?off|confirm[a-z]*|ask(?:ed|ing)?|check with|wait for|escalate"
        r"|(?:un)?authori[sz][a-z]+|authenticat[a-z]+|saniti[sz][a-z]+|escap[a-z]+"
        r"|parameteri[sz]ed|prepared statements?"
        r"|injection|xss|csrf|ssrf|cors|rls|tenants?|encrypt[a-z]*|trust(?:ed)?|redact[a-z]*|mask|leak[a-z]*"
        r"|vulnerab[a-z]+|sandbox[a-z]*|dry.run|rate.limit[a-z]*|validate(?: \w+){0,3} inputs?|input validation",
        r"\.env\b",
    ),
)
ORDERS = re.compile(
    r"\b(?:must|should|always|ensure|make sure|remember|whenever|need to|ha(?:ve|s) to|before|after|cannot|can.t)\b"
    r"|(?:\A\W*|[.:,;—–-][*_]* +\W*|\()"
    r"(?:use|run|add|update|put|edit|keep|prefer|leave|treat|ask|change|modify|write|no|not|only)\s",
    re.I,
)
# These phrases hold a word of the lists above, and forbid nothing.
_HARMLESS = re.compile(
    r"\b(?:(?:if|when|whether) (?:\w+ ){0,3}(?:not?|none)|not (?:found|yet|set|only|null)|no (?:longer|need)|no-op"
    r"|(?:has|have|with) no|(?:type|null|thread)-safe\w*|dependency injection)\b",
    re.I,
)
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})(.*?)(?:^[ \t]*\1|\Z)", re.S | re.M)
_SPAN = re.compile(r"`[^`]*`")
_LINE_OF_ITS_OWN = re.compile(r"\n(?=\s*(?:[|*+-]|\d+[.)]))")
# Code, paths and addresses, whose words belong to no language.
_CODE = re.compile(
    r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|(?<!\S)(?=\S*\w[/_.]\w)\S+", re.S | re.M
)
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = re.compile(
    "the|and|of|to|with|for|that|this|is|are|be|it|its|you|your|from|by|when|before|after|each|every|all|or|on|at"
    "|over|use|uses|run|keep|write|read|make|prefer|add|follow|should|must|always|new|small|good|clean|clear|code"
    r"|files?|tests?|names?|\w{3,}(?:ing|ed|ly|ness|ity|ful|tions?)"
)
# Common words and negations of languages in Latin script, other than those that are English words too.
_FOREIGN = re.compile(
    "nunca|nada|jamas|sin|los|las|una|que|para|por|del|nao|sem|uma|evit(?:ar|e|a|er|ez|are)|prohibido|proibido"
    "|ne|pas|jamais|les|des|une|sans|dans|pour|avec|interdit|mai|gli|della|senza|vietato"
    "|nicht|nie|niemals|kein(?:e[nmrs]?)?|nur|ohne|und|der|das|verboten|niet|nooit|geen|het|een"
    "|inte|ikke|aldrig|aldri|och|nigdy|nikdy|nu|niciodata|ne[mn]|soha|asla|jangan|tidak|dilarang|yang|untuk|huwag"
)
# With fewer words than this, the lack of English ones shows nothing.
_SENTENCE, _WORDS_IN_A_FILE = re.compile(r"(?:\s[a-z]+){4}"), 20
_LEAST_ENGLISH_SHARE = 0.12


def _possible_rules(text: str, is_tour: bool) -> Iterator[str]:
    """The sentences of a block. Those of a tour or of code count only if they give an order."""
    for line in (line for fence in _FENCE.finditer(text) for line in fence[2].split("\n")):
        if ORDERS.search(line):
            yield line
    for line in _LINE_OF_ITS_OWN.split(_FENCE.sub("", text)):
        for sentence in SENTENCE_END.split(" ".join(line.split())):
            if not is_tour or ORDERS.search(sentence):
                yield _HARMLESS.sub(
                    "", _SPAN.sub(lambda span: span[0] if ".env" in span[0] else "…", sentence)
                )


def is_foreign(text: str) -> bool:
    """Whether any of a block may be in another language. A name with an accent is not enough."""
    if any(_is_of_another_script(char) for char in set(text)):
        return True
    words = _words(text)
    if any(_FOREIGN.fullmatch(word.lower()) or (word.islower() and not word.isascii()) for word in words):
        return True
    has_accent = not all(map(str.isascii, words))
    return bool(has_accent or _SENTENCE.search(_CODE.sub(" ", text))) and not _english(words)


def is_foreign_file(text: str) -> bool:
    """In such a file, a line that is too short to tell by itself is not taken for English."""
    words = _words(text)
    return len(words) >= _WORDS_IN_A_FILE and _english(words) < _LEAST_ENGLISH_SHARE * len(words)


def _is_of_another_script(char: str) -> bool:
    """U+FFFD stands for a byte that is not UTF-8."""
    is_letter = unicodedata.category(char) in ("Lu", "Ll", "Lo")
    return char == "\ufffd" or (is_letter and not unicodedata.name(char, "").startswith("LATIN"))


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", _CODE.sub(" ", text)))


def _english(words: list[str]) -> int:
    return sum(bool(_ENGLISH.fullmatch(word.lower())) for word in words)
