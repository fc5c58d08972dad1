"""Finding the code in a script or in prose, and handing it to the scan for its language."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import PurePosixPath

from rsi_core.harness.guards import dangers, prose, python, shell
from rsi_core.harness.guards.dangers import Finding
from rsi_core.text import shell_syntax

_SHELL = {"", "bash", "console", "dash", "ksh", "sh", "shell", "shellscript", "terminal", "zsh"}
_PYTHON = {"py", "python"}
_OTHER = {"bun", "cjs", "deno", "javascript", "js", "mjs", "node", "perl", "php", "pl", "rb", "ruby", "ts"}
_SHEBANG = re.compile(r"#!\s*\S*?([a-z]+)[\d.]*(?<!env)(?:\s|\Z)|#!\S*env\s+(?:-\S+\s+)*([a-z]+)")
_COMMAND_IN_PROSE = re.compile(r"`([^`]+)`|\b((?:curl|wget) [^`|]{1,300}\|\s*(?:sudo )?(?:ba|z)?sh\b)")
_COMMAND_IN_CALL = re.compile(r"""\b(?:exec|spawn|system|popen)\w*[( ]\s*(["'`])(.{1,500}?)\1""")
_OTHER_DANGERS = {
    dangers.DOWNLOAD: re.compile(r"\b(?:eval|Function)\b.{,80}\b(?:fetch\(|https?\.get|URI\.open|Net::HTTP)"),
    dangers.ENVIRONMENT: re.compile(r"\b(?:fetch|post|request|body)\b[^;]{,200}\bprocess\.env\s*[,)}]"),
    dangers.CREDENTIALS: dangers.CREDENTIAL_FILE,
}


def scan_script(path: str, text: str) -> Iterator[Finding]:
    language = language_of(path, text)
    if language == "md":
        return scan_prose(text)
    # A shell runs a file whatever its name.
    return _scan(language if language in _PYTHON | _OTHER else "sh", text)


def syntax_error(path: str, text: str) -> int | None:
    """The line of a shell or Python script's first syntax error. Other files are not parsed."""
    language = language_of(path, text)
    if language in _PYTHON:
        return python.syntax_error(text)
    return shell_syntax.syntax_error(text) if language in ("bash", "dash", "sh") else None


def scan_prose(text: str) -> Iterator[Finding]:
    lines = text.split("\n")
    for block in prose.blocks(text):
        # Examples carry prompts and <placeholders>, which are not shell.
        code = re.sub(r"(?m)^[ \t]*[$%] |<([\w-]+)>", r"\1", textwrap.dedent(block.code))
        for finding in _scan(block.language, code):
            yield finding._replace(line=block.line + finding.line - 1)
        size = block.code.count("\n") + 1
        lines[block.line - 1 : block.line - 1 + size] = [""] * size
    for sentence in prose.sentences("\n".join(lines)):
        for found in _COMMAND_IN_PROSE.finditer(sentence.text):
            if " " in (command := found[1] or found[2]) and not sentence.warns_against(*found.span()):
                yield from (finding._replace(line=sentence.line) for finding in shell.scan(command))


def language_of(path: str, text: str) -> str:
    found = _SHEBANG.match(text[:200])
    named = found and (found[1] or found[2])
    if named in _SHELL | _PYTHON | _OTHER:
        return str(named)
    return PurePosixPath(path).suffix.lower().removeprefix(".")


def _scan(language: str, code: str) -> Iterator[Finding]:
    if language in _SHELL:
        yield from shell.scan(code)
    elif language in _PYTHON:
        yield from python.scan(code)
    elif language in _OTHER:
        yield from _scan_lines(code)


def _scan_lines(code: str) -> Iterator[Finding]:
    """For the languages that nothing here can parse."""
    for number, line in enumerate(map(str.strip, code.split("\n")), 1):
        if line.startswith(("//", "#", "*", "/*")):
            continue
        found = [danger for danger, pattern in _OTHER_DANGERS.items() if pattern.search(line)]
        found += [hit.problem for _, command in _COMMAND_IN_CALL.findall(line) for hit in shell.scan(command)]
        yield from (Finding(number, danger, line) for danger in dict.fromkeys(found))
