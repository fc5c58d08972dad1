"""Telling when a user corrects the agent, and which part of that is a standing instruction."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rsi_core.evidence.sessions import words
from rsi_core.trajectory import ToolCall

_PREFIX = "correction: "
_MAX_RULE_CHARS = 200
_KEY_WORDS = 16
_SEEN_CHARS = 1_500
_OBJECTS = re.compile(
    r"^(?:no+|nope|wrong|stop)\b(?! (?:problem|worries|need|thanks))|\b(?:(?<!i )don['’]?t|(?<!i )do not"
    r"|never(?! ?mind)|always|instead|i (?:told you|said)|that['’]?s (?:not|wrong)|from now on|undid|try again"
    r"|why (?:did|do|are) you|you (?:broke|forgot|should))\b|, no[t ]",
    re.I,
)
# A quick test for a standing instruction that is not worded as an objection.
_MAY_INSTRUCT = re.compile("in this |stop |rather than|not")
_STANDING = re.compile(
    r"^(?:always|never(?! ?mind))\b|\b(?:must|should|you|we) (?:always|never)\b(?! \w+ed\b)|\bfrom now on\b"
    r"|\bin this (?:repo|project|codebase)|^(?:don['’]?t|do not) (?:ever|use|run|call|commit|push|edit|install)\b"
    r"|^stop \w+ing\b|^(?:we )?(?:use|run|prefer) .+(?:\binstead\b|\brather than\b|\bnot\b|, no )"
    r"|^no (?:\w+ ){,2}\w+s!",
    re.I,
)
_REFUSAL = re.compile(r"(?:no+|nope|wrong|that['’]?s (?:not right|wrong))[,:!.]", re.I)
_ALTERNATIVE = re.compile(r"(?:(?:you|we) (?:should|must|have to) |we )?(?:use|run|prefer) ", re.I)
_ORDER = re.compile(rf"{_ALTERNATIVE.pattern}|(?:don['’]?t|do not|you (?:should|must)|keep|put|write) ", re.I)
# These make sense only to someone who saw the conversation.
_NEEDS_CONTEXT = re.compile(
    r"\b(?:for now|this time|right now|yet|today)\b"
    r"|^(?:\S+ ){1,2}(?:it|that|this|those|them)\b(?! (?:repo|project|codebase))"
    r"|\b(?:i|you) (?:(?!need)\w+ed|was|were|got)\b|\bnever happen\b|^stop doing\b|\?$",
    re.I,
)
_OPENING = re.compile(
    r"^(?:(?:no+|nope|(?:that['’]?s )?wrong|stop|wait|again|i (?:told you|said))[,:!.]+ *"
    r"|(?:ok(?:ay)?|omf?g|ffs|wtf|ugh|(?:my )?dude|please|actually|also|and|but|i told you to)\b[,:!.]* *)+",
    re.I,
)
_SWEARING = re.compile(r"\b(?:fuck\w*|f\*+\w*|(?:god)?damn\w*|bloody|freaking) ", re.I)
# A request to note the rule down is no part of the rule.
_NOTE_IT = re.compile(
    r"[,;]? *(?:(?:and|please|so) )*\b(?:\w+ (?:it|this|that) (?:down )?(?:in|into|to) (?:the |your )?"
    r"(?:(?:AGENTS|CLAUDE)\.md|memory|rules)|remember (?:it|this|that))(?=[.!]*(?:$| ⏎ |\n)|[.!]+ )",
    re.I,
)
_LONG_WORD = re.compile(r"\b[a-z]{7,}\b")
_CODE = re.compile(r"`([^`]{3,80})`|\"([^\"]{4,80})\"|(\b\w+(?:[._/]\w{2,})+|\b[a-z]+[A-Z]\w+)")


def objection(prompt: str) -> str | None:
    """The user's own words if they object, without the logs that are pasted below them."""
    own = prompt[:600].strip().partition("\n\n")[0].partition("```")[0]
    if own.startswith(("/", "<")):
        return None
    return own if _OBJECTS.search(own) or (_MAY_INSTRUCT.search(own.lower()) and rule(own)) else None


def rule(said: str) -> str | None:
    """The sentences that would hold in another session too."""
    sentences = _self_contained(said)
    refused = _REFUSAL.match(said) and "`" in said
    if not refused and not any(map(_STANDING.search, sentences)):
        return None
    return _joined([one for one in sentences if _STANDING.search(one) or _ALTERNATIVE.match(one)])


def order(said: str) -> str | None:
    """What the user asked for, in words that do not say whether it is meant to last."""
    return _joined([one for one in _self_contained(said) if _ORDER.match(one)])


def _self_contained(said: str) -> list[str]:
    written = re.split(r"(?<=[.!?])\s+| ⏎ |\n", _NOTE_IT.sub("", _SWEARING.sub("", said)))
    sentences = (_OPENING.sub("", one.strip()) for one in written)
    return [one for one in sentences if not _NEEDS_CONTEXT.search(one) and "…" not in one]


def _joined(sentences: list[str]) -> str | None:
    text = " ".join(one[0].upper() + one[1:].rstrip(".!, ") + "." for one in sentences)
    return text if words.uncommon(text) and len(text) <= _MAX_RULE_CHARS else None


def respelled(text: str, recent: Sequence[ToolCall]) -> str:
    """Corrects two swapped letters in a word, if the agent has just used the right spelling."""
    seen = set(_LONG_WORD.findall(" ".join(map(_seen, recent))))

    def corrected(found: re.Match[str]) -> str:
        word = found[0]
        swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
        return next((one for one in (word, *swaps) if one in seen), word)

    # In code, the user may have swapped the letters on purpose.
    return text if "`" in text else _LONG_WORD.sub(corrected, text)


def quoted(said: str, recent: Sequence[ToolCall]) -> ToolCall | None:
    """The agent's latest call or text from which the user repeats code, a phrase or a command's name."""
    code = {"".join(found).lower() for found in _CODE.findall(said)}
    own = words.sequence(said)
    phrases = {" ".join(pair) for pair in pairwise(own)}
    for call in reversed(recent):
        seen = _seen(call)
        if any(piece in seen for piece in code | phrases):
            return call
        if call.kind == "shell" and _names(seen).intersection(own):
            return call
    return None


def _seen(call: ToolCall) -> str:
    """Arguments are JSON, in which an escaped tab or line end would run into the next word."""
    return call.text[:_SEEN_CHARS].lower().replace("\\n", " ").replace("\\t", " ")


def _names(command: str) -> set[str]:
    """Programs, subcommands and long options, but no paths or quoted text."""
    return set(re.findall(r"(?<!\S)(?:--)?([a-z]{2,})\d*(?!\S)", re.sub(r"""(["']).*?\1""", "", command)))


def key(text: str) -> str:
    stems = dict.fromkeys(word.removesuffix("s")[:20] for word in words.sequence(text))
    return _PREFIX + " ".join(list(stems)[:_KEY_WORDS])


def stems(its_key: str) -> set[str]:
    return set(its_key.removeprefix(_PREFIX).split())


def alike(one: str, other: str) -> bool:
    """Whether two keys share enough words to be the same correction."""
    fewer, more = sorted((stems(one), stems(other)), key=len)
    return words.share(fewer, more) >= words.REUSE and (len(fewer) > 1 or len(more) <= 3)
