"""The `@path` mentions by which a rules file brings in other files, for the hosts that follow them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

# Code, comments and frontmatter, in which a mention is only text.
_LITERAL = re.compile(
    r"\A---\n.*?\n---|<!--.*?-->|^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|(?<!`)(`+)[^`\n]+\2", re.S | re.M
)
_MENTION = re.compile(r"(?<!\S)[*_]{0,3}@((?:\\ |[^\s\\*])+)")
_PUNCTUATION = ".,;:!?)]}\"'"
# No file system takes a longer name.
_LONGEST = 256


def mentioned(path: str, text: str) -> Iterator[str]:
    """What a file names, from the project's folder. A name may begin with `..`, `/` or `~`, and need not exist."""
    return named(posixpath.dirname(path), _LITERAL.sub(" ", text) if "@" in text else "")


def named(folder: str, text: str) -> Iterator[str]:
    """Like `mentioned`, for plain text whose names start at `folder`."""
    for found in _MENTION.findall(text):
        name = found.partition("#")[0].replace("\\ ", " ")
        # Some hosts take the punctuation after a name for the sentence's.
        if (name := name.rstrip(_PUNCTUATION)).startswith("~"):
            yield name
        elif name and name.isprintable() and len(name) < _LONGEST:
            yield posixpath.normpath(posixpath.join(folder, name))


def own_text(text: str) -> str:
    """The text without what a host may leave out or replace: frontmatter, comments and mentions."""
    return re.sub(r"\A---\n.*?\n---|<!--.*?-->|(?<!\S)@\S+", "\n", text, flags=re.S)


def reached(starts: Iterable[str], depth: int, read: Callable[[str], str | None]) -> list[str]:
    """`starts` and what they import within `depth` steps, each once. `read` gives None for a file to leave out."""
    texts = {path: read(path) for path in starts}
    level = list(texts)
    for _ in range(depth):
        named = (name for path in level for name in mentioned(path, texts[path] or ""))
        level = [name for name in dict.fromkeys(named) if name not in texts]
        texts |= {name: read(name) for name in level}
    return [path for path, text in texts.items() if text is not None]
