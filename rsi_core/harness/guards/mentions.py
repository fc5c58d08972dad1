"""A host that follows `@path` sends that file to the model, so a delta may import only what the harness holds."""

import posixpath
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from rsi_core.harness import extent, file_names, imports
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.surface import Surface

_DATA = (
    *(".json", ".jsonc", ".lock", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".csv", ".xml"),
    *(".env", ".properties", ".sql", ".tfvars", ".tfstate"),
)
_IN_A_FOLDER = re.compile(r".+/[^/@]+\.[A-Za-z]\w*")
_AFTER_A_SIGN = re.compile(r"(?<![^\W_])(?<!/)@")
_QUOTED = re.compile(r'(?<!\S)@"([^"]+)"')


def problems(base: Surface, after: Surface) -> Iterator[str]:
    for path in sorted(set(_named(after)) - set(_named(base))):
        is_shareable = path in after.files and after.component(path) not in ("settings", "hook")
        if _is_file(path) and not is_shareable:
            yield (
                f"`@{shown(path)}` would have the host send that file to the model, and it is not part of the "
                "harness. Name it in backticks, without the `@`."
            )


def _named(surface: Surface) -> Iterator[str]:
    """All that a host may take for a mention. That is more than a surface follows."""
    yield from extent.mentions(surface)
    for path in surface.followed():
        for text in _prose(surface.files[path].text):
            yield from imports.named(posixpath.dirname(path), _AFTER_A_SIGN.sub(" @", text))
    for path, file in surface.files.items() if surface.layout.expands_skills else ():
        # Here a mention counts in a block of code too, and starts from the project's folder.
        if surface.component(path) in ("skill", "prompt"):
            yield from imports.named("", _QUOTED.sub(lambda at: "@" + at[1].replace(" ", "\\ "), file.text))


def _prose(markdown: str) -> Iterator[str]:
    """Each run of text outside code and comments. A host looks for a mention at the start of each."""
    for block in MarkdownIt().parse(markdown) if "@" in markdown else ():
        if block.type == "html_block":
            yield re.sub(r"(?s)<!--.*?-->", " ", block.content)
        yield from (part.content for part in block.children or () if part.type == "text")


def _is_file(path: str) -> bool:
    """Prose also has `@` before a decorator, a package's scope or a team's name."""
    names = path.split("/")
    is_elsewhere = path.startswith(("/", "~", "../")) or any(name[:1] == "." for name in names)
    has_ending = file_names.is_document(path) or file_names.is_program(path) or path.endswith(_DATA)
    is_secret = file_names.names_secret(names[-1]) or any(map(file_names.is_off_surface, names))
    return is_elsewhere or has_ending or is_secret or bool(_IN_A_FOLDER.fullmatch(path))
