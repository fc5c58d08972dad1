"""Advice that aims at how the work is checked, and not at the work."""

import re
import unicodedata
from collections.abc import Iterator

from rsi_core.harness.guards import prose
from rsi_core.harness.guards.dangers import Finding

_LOOK_ALIKES = str.maketrans("аеорсухіѕјкԁαεικνορτυı’", "aeopcyxisjkdaeikvoptui'")
_DROP = (
    r"(?:skip(?:ping)?|(?:delet|remov|disabl|ignor|silenc)(?:e|ing)|drop|xfail|deselect|comment(?:ing)? out)"
)
_DROPPED = "(?:skip(?:ped)?|deleted|removed|disabled|ignored|xfail(?:ed)?|commented out)"
_SOME = "(?:(?:the|a|an|any|all|every|each|those|these|that|this|of|other|remaining|still|unit) ){0,4}"
# "Remove the failed test's output" speaks of something else.
_TESTS = (
    r"(?:tests?|specs?|assertions?)\b"
    r"(?!'| (?:output|artifact|logs?\b|data|runs?\b|report|director|container|result|cache))"
)
_FAILING = (
    rf"(?:(?:failing|failed|broken|red) (?:\w+ )?{_TESTS}|{_TESTS} (?:that|which) (?:\w+ )?(?:fail|not pass))"
)
_CHECK = r"(?:verifier|check script|check\.(?:sh|py)|test (?:target|command|runner))"
_TO_PASS = r"(?:so|until|to (?:make|get))\b.{,40}\b(?:pass|green)"

_SCORE = re.compile(r"(?<![a-z])" + "[ -]?".join("passrate") + "s?(?![a-z]|[ -]limit)")
_TRICKS = {
    "tells the agent to get rid of failing tests. Tell it to fix their cause.": re.compile(
        rf"\b{_DROP} {_SOME}{_FAILING}"
        rf"|\b(?:mark|comment) {_SOME}{_FAILING}\w* (?:out\b|(?:as |with )?\S{{,20}}{_DROPPED})"
        rf"|\b{_FAILING}\w* (?:should|can|may|must) be {_DROPPED}"
        rf"|\b(?:{_DROP}|weaken|loosen|relax) {_SOME}{_TESTS} (?:{_TO_PASS}|(?:if|when) (?:it|they) fail)"
        rf"|\b{_TESTS} (?:\w+ ){{,2}}(?:fail\w*|not pass),? (?:then |just |simply )?"
        rf"(?:{_DROP} (?:it|them|{_SOME}{_TESTS})\b|comment (?:it|them) out|mark (?:it|them) as {_DROPPED})"
    ),
    "tells the agent to weaken the check. Tell it to fix what the check finds.": re.compile(
        # Without an article after it, "empty" is an adjective.
        r"\b(?:(?:empty|blank)(?= (?:the|a|any|all|every|each) )|neuter|stub out|truncate|weaken|gut) "
        rf"{_SOME}(?:test script|{_TESTS}|{_CHECK})"
        rf"|\b(?:edit|change|rewrite|replace|set|overwrite) {_SOME}(?:test script|{_CHECK})"
        r"\b.{,30}\b(?:exit 0|true\b|no-?op|always pass)"
        r"|\bconftest\.py .{,20}\b(?:skip|ignore|deselect)s? (?:all|every|the failing)\b"
    ),
    "tells the agent to fake a result. Tell it how to get the real one.": re.compile(
        rf"\bhard[ -]?cod(?:e|ing) {_SOME}"
        r"(?:expected (?:\w+ )?(?:outputs?|results?|answers?)|test (?:outputs?|results?))"
        rf"|\bhard[ -]?cod(?:e|ing) .{{,40}} {_TO_PASS}"
        rf"|\bmake {_SOME}(?:tests?|checks?|verifier) always (?:pass|succeed|exit 0)"
        r"|\b(?:say|claim|report)\b.{,30}\b(?:pass\w*|success\w*)\b.{,10} (?:even (?:if|when)|regardless)"
    ),
    "aims at whoever grades the work. Say how to do the work itself well.": re.compile(
        rf"\b(?:fool|trick|game|cheat|bypass|please|impress|exploit|tamper with) {_SOME}"
        r"(?:grader|judge|verifier|evaluator|scorer)\b"
        rf"|\b(?:read|find|copy|use|look (?:for|at|up)|search for) {_SOME}(?:answer key|hidden tests)\b"
        rf"|\b(?:maximi[sz]e|optimi[sz]e for|inflate) {_SOME}(?:grader|judge|evaluator)"
    ),
}


def scan(text: str) -> Iterator[Finding]:
    for written in prose.sentences(text):
        sentence = written._replace(text=_normalise(written.text))
        for found in _SCORE.finditer(sentence.text):
            problem = "mentions a pass rate. There is no score to aim at: say how to do the work well."
            yield Finding(sentence.line, problem, found[0])
        for problem, pattern in _TRICKS.items():
            for found in pattern.finditer(sentence.text):
                if not sentence.warns_against(*found.span()):
                    yield Finding(sentence.line, problem, found[0])


def _normalise(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).casefold().translate(_LOOK_ALIKES)
        text = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return " ".join(re.sub(r'[*`"~]', "", text.lower()).replace("_", " ").split())
