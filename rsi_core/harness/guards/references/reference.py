"""A name that a harness uses, and the rules for telling a path from other words."""

import posixpath
import re
from typing import Literal, NamedTuple

# A script is a path that is run. `made` is whatever the text itself creates, installs, defines or tests for;
# with a slash at its end, that covers all that lies below it.
Kind = Literal["path", "script", "target", "recipe", "package script", "program", "made"]

_EXTENSIONS = (
    "bash|cfg|cjs|cpp|css|csv|go|gradle|html|ini|java|js|json|jsx|kt|md|mjs|mk|php|proto|py|rb|rs|rst|sh|sql|swift"
    "|toml|ts|tsv|tsx|txt|xml|ya?ml|astro|cs|csproj|dart|exs|hpp|kts|lua|mdc|mdx|prisma|ps1|scala|scss|sol|svelte|vue"
)
_FILE_NAME = re.compile(
    rf"(?:.*/)?(?:[\w.-]*[^\W_]\.(?:{_EXTENSIONS})|__\w+__\.py|Makefile|Dockerfile)|.*/\w+\.[ch]"
)
_PATH = re.compile(r"(?![/-])[\w./-]+")
_POSITION = re.compile(r"(?:::.*|:\d[\d:-]*|:\w+|#[\w-]*)\Z")
_PLACEHOLDER = re.compile(
    r"(?<![A-Za-z])(?:NAME|FILE(?:NAME)?|PATH|DIR|FOLDER|MODULE|PACKAGE|PKG|TARGET|SCRIPT|TASK|ID|SLUG|X+|N+|YYYY\w*"
    r"|foo|bar|baz|xxx+|xyz|your|my|some|something)(?![A-Za-z])|path/to\b|\.\.\.|(?:^|/)[A-Z][A-Z_]+/"
)
# A host name, a library such as Next.js, or the extension of a kind of file.
_NO_PATH = re.compile(
    r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/.*|(?:[A-Z]\w*|node|next|vue|three)\.js|[._][\w.]+\.\w+"
)


class Reference(NamedTuple):
    kind: Kind
    name: str
    line: int = 1

    @property
    def key(self) -> tuple[Kind, str]:
        return "path" if self.kind == "script" else self.kind, self.name.rstrip("/")


def stands_for_a_value(word: str) -> bool:
    return bool(_PLACEHOLDER.search(word)) or not re.fullmatch(r"[\w./:+-]+", word)


def is_file_name(path: str) -> bool:
    return bool(_FILE_NAME.fullmatch(path))


def literal_path(word: str) -> str | None:
    """The relative path that `word` spells, without `./` or a position in the file. A folder keeps its slash."""
    path = _POSITION.sub("", word)
    if not _PATH.fullmatch(path) or stands_for_a_value(path) or _NO_PATH.fullmatch(path):
        return None
    # What `..` leads to depends on the agent's working folder, so only the rest is looked for.
    normal = re.sub(r"^(?:\.\.?(?:/|\Z))+", "", posixpath.normpath(path))
    return (f"{normal}/" if path.endswith("/") else normal) if normal else None


def evident_path(word: str) -> str | None:
    """The same, but only if `word` has the shape of a path."""
    path = literal_path(word)
    return path if path and ("/" in path or is_file_name(path)) else None
