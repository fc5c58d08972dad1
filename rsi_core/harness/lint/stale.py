"""The paths, targets and scripts that a harness presents as its project's, and that do not exist.

The guards judge a few new lines, and a doubt costs them only a retry. People's harnesses also hold plans, history,
examples and other people's skills, and a false finding fails their build. So fewer names count here.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from rsi_core.harness import imports, parts
from rsi_core.harness.file_names import is_markdown, is_program
from rsi_core.harness.guards import references
from rsi_core.harness.guards.references import Missing
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.guards.references.reference import Reference, is_file_name, literal_path
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import POINTED_TO, TEXTS
from rsi_core.harness.lint.finding import Finding, Kind
from rsi_core.harness.surface import File, Surface

_KINDS: dict[str, Kind] = {
    "path": "missing-path",
    "script": "missing-path",
    "target": "missing-target",
    "recipe": "missing-target",
    "package script": "missing-script",
}
_BLOCKS = ("heading_open", "paragraph_open", "tr_open", "fence", "code_block")
_MANIFESTS = {"target": "makefile", "recipe": "justfile", "package script": "package.json"}
# Words with which a text speaks of the past, of a plan, of an example or of another repository.
_DOUBT = re.compile(
    r"\b(?:removed|deleted|renamed|moved|retired|replac\w+|deprecated|legacy|former\w*|previous\w*|old|gone|was|were"
    r"|no longer|used to|superseded|planned|plans|propos\w+|future|todo|roadmap|will|would|yet|later|once|optional\w*"
    r"|if|examples?|such as|e\.g|for instance|creat(?:e|es|ed|ing)|generated|git-?ignored|untracked|not committed"
    r"|upstream|sibling|external|(?:other|another|separate|their) (?:repo\w*|project|branch)|clone)\b"
    r"|\[ \]|~~|\bcd +[\"']?(?:\.\./|[~/$])",
    re.I,
)
_POINTER = r"(?:\]\(|\b(?:see|read|consult|follow|refer to|(?:described|documented) in):? +[*`]*)(?:\./)?"
_ENGLISH = re.compile(r"\b(?:the|and|is|are|to|of|for|with|not|when|from|this)\b", re.I)
_FOREIGN = re.compile(
    r"\b(?:de|la|el|los|que|para|con|uma|und|der|nicht|les|des|est|het|een|che|di|och|att|yang|dan|się|và)\b"
    r"|[^\W\d_\x00-\u024f]+|[\u00c0-\u024f]"
)


@dataclass(frozen=True)
class Repository(Project):
    # The paths that cannot be looked into: submodules, links to folders, and what a sparse checkout lacks.
    opaque: Collection[str] = ()

    @cached_property
    def names(self) -> set[str]:
        """The names of files, in lower case, of which every one can be read."""
        return {posixpath.basename(path).lower() for path in self.paths} - self._opaque_names

    @cached_property
    def _opaque_names(self) -> set[str]:
        return {posixpath.basename(path).lower() for path in self.opaque}

    def may_hide(self, text: str) -> bool:
        """Whether the text names a path that cannot be looked into."""
        return not self._opaque_names.isdisjoint(re.findall(r"[\w.-]*\w", text.lower()))

    def has_folder(self, path: str) -> bool:
        return f"/{path}/" in self._listing

    def is_dependency(self, name: str) -> bool:
        """Some package managers run an installed program in place of a script."""
        return any(f'{name}"' in text for _, text in self._files(re.compile(r"package\.json")))


def find(surface: Surface, repository: Repository) -> Iterator[Finding]:
    if not repository.paths:
        return
    texts = {
        path: _Text(surface, path, repository)
        for path in surface.files
        if is_markdown(path) and surface.component(path) not in (None, "script", "hook", "middleware")
    }
    files = {path: surface.files[path] for path in texts}
    for each in references.find(files, repository, lambda each: texts[each.path].claims(each.reference)):
        yield _finding(each)
    for path in surface.followed():
        yield from _imports(path, surface.files[path], repository)


def _finding(missing: Missing) -> Finding:
    what, reference = missing.what, missing.reference
    return Finding(missing.path, reference.line, _KINDS[reference.kind], f"T{what[1:]} does not exist.")


def _imports(path: str, file: File, repository: Repository) -> Iterator[Finding]:
    lines = parts.lines_of(file)
    for name in dict.fromkeys(imports.mentioned(path, file.text)):
        is_certain = is_markdown(name) and literal_path(name) == name and ".local." not in name
        if not is_certain or repository.may_hide(name) or repository.has(Reference("script", name)):
            continue
        folder = posixpath.dirname(path)
        line = next((at for at, text in enumerate(lines, 1) if name in imports.named(folder, text)), 1)
        yield Finding(path, line, "missing-path", f"The import `{shown(name)}` does not exist.")


class _Text:
    def __init__(self, surface: Surface, path: str, repository: Repository) -> None:
        self._surface, self._path, self._repository = surface, path, repository
        self._file = surface.files[path]
        self._lines = parts.lines_of(self._file)

    def claims(self, reference: Reference) -> bool:
        """Whether the text says that the project has this, now."""
        kind, name, line = reference
        if kind not in _KINDS or line not in self._contexts or not self._is_about_project(name):
            return False
        (context, is_code), own = self._contexts[line], self._lines[line - 1]
        is_pointer = bool(re.search(_POINTER + re.escape(name), own, re.I))
        if _DOUBT.search(context.replace(name, "")) or self._repository.may_hide(context):
            return False
        if not (is_code or self._is_english or (is_pointer and "](" in own)):
            return False
        if manifest := _MANIFESTS.get(kind):
            is_installed = kind == "package script" and self._repository.is_dependency(name)
            return manifest in self._repository.names and "/" not in name and not is_installed
        # Markdown reads the underscores of a bare `pkg/__init__.py` as emphasis.
        if name not in own or f"../{name}" in own:
            return False
        top, _, rest = name.partition("/")
        is_in_known_folder = bool(rest) and self._repository.has_folder(top)
        if kind == "script":
            return is_in_known_folder or (not rest and is_program(name))
        return (is_pointer and is_markdown(name)) or (is_in_known_folder and is_file_name(name))

    def _is_about_project(self, name: str) -> bool:
        """A skill, prompt or subagent is often written for any project, so only its names of harness files count."""
        surface = self._surface
        if surface.component(self._path) in (*TEXTS, *POINTED_TO):
            return True
        own = f"{posixpath.dirname(self._path)}/{posixpath.dirname(name)}/"
        tops = (*surface.layout.tops("skill"), *surface.layout.tops("hook"))
        is_bundled = "/" in name and any(path.startswith(own) for path in surface.files)
        return is_bundled or name.startswith(tuple(f"{top}/" for top in tops))

    @cached_property
    def _is_english(self) -> bool:
        """In another language, nothing tells "use this" from "this is gone"."""
        return 3 * len(_FOREIGN.findall(self._file.text)) <= len(_ENGLISH.findall(self._file.text))

    @cached_property
    def _contexts(self) -> dict[int, tuple[str, bool]]:
        """For each line of text or code: its block with what introduces that, and whether it is code."""
        found: dict[int, tuple[str, bool]] = {}
        headings: dict[str, str] = {}
        lead = previous = ""
        for token in parts.blocks(self._file):
            if not token.map or token.type not in _BLOCKS:
                continue
            text, is_code = "\n".join(self._lines[slice(*token.map)]), token.type in ("fence", "code_block")
            if token.type == "heading_open":
                headings = {tag: each for tag, each in headings.items() if tag < token.tag}
                headings[token.tag], lead, previous = text, "", ""
            context = "\n".join([*headings.values(), lead, previous if is_code else "", text])
            found |= dict.fromkeys(range(token.map[0] + 1, token.map[1] + 1), (context, is_code))
            if token.type == "paragraph_open":
                previous = text
                if not token.level:
                    lead = text if text.rstrip("* ").endswith(":") else ""
        return found
