"""Making text from agents, repositories and logs fit to store and to show."""

import re
from collections.abc import Iterator

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Controls other than tab and newline, and what hides or reorders the text around it.
_UNSHOWABLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
# The marks that `window` and `one_line` leave.
CUT = re.compile(r"( \[… [\d,]+ characters left out …\] |…)")


def storable(text: str) -> str:
    """Postgres refuses NUL and lone surrogates, and agents print both."""
    return _UNSTORABLE.sub("\ufffd", text)


def plain(output: str) -> str:
    """A program's output without its colours."""
    return storable(_ANSI.sub("", output).replace("\r\n", "\n"))


def inert(text: str) -> str:
    """Escape the characters that could control a terminal, or hide text from its reader."""
    return _UNSHOWABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def window(text: str, size: int) -> str:
    """The start and the end of a text, with a mark that says how much lies between."""
    if len(text) <= size:
        return text
    head = size // 3
    return f"{text[:head]} [… {len(text) - size:,} characters left out …] {text[len(text) - size + head :]}"


def one_line(text: str, size: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= size else line[: size - 1] + "…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 or round(usd, 2) == usd else f"${usd:.4f}"


def byte_size(number: int) -> str:
    """A number of bytes."""
    power = min(max(number.bit_length() - 1, 10) // 10, 4)
    return f"{number / 1024**power:,.1f}".removesuffix(".0") + f" {' KMGT'[power]}iB"


def storage_use(stored_bytes: int, quota_mb: int | None) -> str:
    return byte_size(stored_bytes) + ("" if quota_mb is None else f" of {byte_size(quota_mb * 1024**2)}")


def strings_in(value: object) -> Iterator[str]:
    """The strings at any depth of a JSON value, without the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
