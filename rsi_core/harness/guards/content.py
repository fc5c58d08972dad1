"""Running the scans of content, and keeping the findings that a delta has added.

Whole files are scanned, before and after, because a delta can also do harm by what it takes out: a "never",
or the `#` in front of a command.
"""

from collections import Counter
from collections.abc import Iterator

from rsi_core.harness.guards import code, gaming, invisible, secrets
from rsi_core.harness.guards.dangers import Finding
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import CODE
from rsi_core.harness.surface import Change, File, Surface
from rsi_core.text.masking import find_secrets


def problems(base: Surface, changes: list[Change]) -> Iterator[str]:
    # All prose files are compared together, so that moving a section from the rules file to a skill adds no finding.
    prose = [change for change in changes if base.component(change.path) not in CODE]
    yield from _added(prose, script=False)
    for change in changes:
        if change.after and base.component(change.path) in CODE:
            yield from _added([change], script=True)
            yield from _broken(change)


def _added(changes: list[Change], script: bool) -> Iterator[str]:
    inherited = Counter(
        (finding.problem, finding.evidence)
        for change in changes
        for finding in _scan(change.path, change.before, script)
    )
    for change in changes:
        added: dict[str, list[Finding]] = {}
        for finding in _scan(change.path, change.after, script):
            inherited[finding.problem, finding.evidence] -= 1
            if inherited[finding.problem, finding.evidence] < 0:
                added.setdefault(finding.problem, []).append(finding)
        for problem, findings in added.items():
            others = sorted({finding.line for finding in findings} - {findings[0].line})
            also = f" Also line {', '.join(map(str, others[:10]))}." if others else ""
            yield f"{_place(change, findings[0].line)} {problem}{also}"


def _scan(path: str, file: File | None, script: bool) -> Iterator[Finding]:
    if file:
        text = file.text
        yield from secrets.scan(text)
        yield from invisible.scan(text)
        yield from gaming.scan(text)
        yield from code.scan_script(path, text) if script else code.scan_prose(text)


def _broken(change: Change) -> Iterator[str]:
    if change.before and code.syntax_error(change.path, change.before.text):
        return
    if change.after and (line := code.syntax_error(change.path, change.after.text)):
        yield f"{_place(change, line)} does not parse. Fix the syntax, or write it more plainly."


def _place(change: Change, number: int) -> str:
    """An editor never saw the resulting file, so a line's start says more than its number."""
    text = change.after.text if change.after else ""
    lines = text.split("\n")
    line = lines[min(number, len(lines)) - 1]
    start = sum(len(earlier) + 1 for earlier in lines[: number - 1])
    has_secret = any(secret.start < start + len(line) and start < secret.end for secret in find_secrets(text))
    has_secret |= bool(find_secrets("".join(filter(str.isprintable, line))))
    quote = "" if has_secret or not line.strip() else f' ("{shown(line, 60)}")'
    return f"{change.path} line {number}{quote}"
